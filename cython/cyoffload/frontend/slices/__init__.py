"""Slice statements: those of stock Cython, and the whole-slice expressions that it rejects."""
