"""Random `prange` regions, compared with the oracle."""
