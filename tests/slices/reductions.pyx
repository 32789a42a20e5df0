"""Reductions over whole-slice expressions."""
cimport cyoffload
from cyoffload cimport max as highest


def inner(const float[:, :] a, const float[:, :] b):
    cdef float total
    with nogil:
        total = cyoffload.sum(a * b)
    return total


def count_above(double[:] a, double limit):
    return cyoffload.sum(a > limit)


def widest_gap(double[:] a, double[:] b):
    return highest(abs(a - b))


def least(short[:] a):
    return cyoffload.min(a[1:] - a[:-1])


def power(double[:] x, double[:] y, int steps):
    cdef double squares = 0
    for _ in range(steps):
        y[:] = x * x + 1
        squares = cyoffload.sum(y * y)
        x[:] = y / squares
    return squares
