"""Offloads what Sage compiles for `%%cython`, `cython("...")` and `load("FILE.pyx")`."""

from collections.abc import Iterator
from contextlib import contextmanager

from .. import _hooking


@contextmanager
def offloaded() -> Iterator[None]:
    import sage.misc.cython as sage_cython

    stock = sage_cython.cython
    sage_cython.cython = _hooking.hooked()(stock)
    try:
        yield
    finally:
        sage_cython.cython = stock
