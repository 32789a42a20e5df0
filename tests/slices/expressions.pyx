"""Whole-slice expressions. Stock Cython rejects them, so NumPy is their oracle."""
cimport cython
from cython.parallel cimport prange
from libc.math cimport exp, sqrt


cdef extern from "stdlib.h" nogil:
    int toupper(int)


def blend(double[:, :] out, const double[:, :] a, const double[:, :] b, double weight):
    with nogil:
        out[...] = weight * a + (1 - weight) * b


def accumulate(float[:, :, :] out, const short[:, :] a, const float[:] b):
    out[...] -= a * b


def smooth(double[:] out, double[:] a):
    out[1:-1] = 0.5 * (a[2:] + a[:-2])


def bits(int[:] out, const unsigned char[:] a, const int[:] b):
    out[:] = (a << 3 ^ ~b) // 3 if a > 100 and not b & 1 else max(b % 7, <int>a, 2) - abs(b)


cdef inline double softened(double x, double limit) noexcept nogil:
    return limit if x > limit else x


def decay(double[:] out, double[:] a, float[:] b):
    out += softened(a, 2 * 0.25) * exp(-sqrt(b * b))


def symmetrise(double[:, ::1] out, double[:, :] a, double[:] column):
    out[:, :] = a + a.T * column[:, None]


def rotate(double complex[:] out, double complex[:] z, double complex turn):
    out[:] = z * turn + z.real


def widen(double[:] out, const int[:] a):
    out[:] = a


def divide(long[:] out, long[:] a, long[:] b):
    out[:] = a // b


def shout(int[:] text):
    text[:] = toupper(text)


cdef double below(double x, double[:] others) noexcept nogil:
    return x - others[0]


def relative(double[:] out, double[:] a):
    out[:] = below(a, out)


def double_in_place(cython.floating[::1] a):
    a[:] *= 2


def scale_rows(double[:, :] out, double[:, :] a, double[:] row):
    cdef Py_ssize_t i
    for i in prange(out.shape[0], nogil=True):
        out[i, :] = a[i, :] * row + i


def relax(double[:] old, double[:] new, int steps):
    cdef int _step
    for _step in range(steps):
        new[1:-1] = 0.5 * (old[2:] + old[:-2])
        old[:] = new


def exchange(double[:] a, double[:] b):
    a[:] = b * 2
    b[:] = a + 1
