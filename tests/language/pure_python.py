"""A loop in Cython's pure Python mode."""

from cython.parallel import prange

import cython


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def cube(x: cython.longlong) -> cython.longlong:
    return x * x * x


def sum_of_cubes(n: cython.int):
    i: cython.int
    total: cython.longlong = 0
    for i in prange(n, nogil=True):
        total += cube(i)
    return total
