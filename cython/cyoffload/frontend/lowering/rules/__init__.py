"""One rule for each kind of node in Cython's tree. Importing a module registers its rules."""

from . import calls, memory, statements, sweeps

__all__ = ["calls", "memory", "statements", "sweeps"]
