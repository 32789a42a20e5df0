"""Slice expressions in each kind of place that Cython writes C for."""
cimport cyoffload
cimport cython
from cython.parallel cimport prange
from libc.stdint cimport int64_t, uint8_t


cdef class Field:
    cdef public double[:, ::1] values
    cdef double gain

    def __init__(self, values):
        self.values, self.gain = values, 3

    cdef double amplified(self, double x) noexcept nogil:
        return self.gain * x

    def amplify(self, int row):
        self.values[row] = self.amplified(self.values[row - 1]) + self.values.shape[0]


def halvings(double[:] a, int count):
    for _ in range(count):
        try:
            yield a[0]
        finally:
            a[:] /= 2


cdef void normalise_in_place(double[:] a) noexcept nogil:
    a[:] = a ** 2 / cyoffload.sum(a * a)


def normalise(double[:] a):
    normalise_in_place(a)


def select(uint8_t[:] out, const int64_t[:] k, bint flag):
    out[:] = (0 < k <= 5 or k in (7, 9)) if flag else k > len(k)


def clear(double[:] a):
    a[:] = 0
    return a.copy()


def extended(long double[:] out, long double[:] a):
    out[:] = -a / 3


@cython.boundscheck(False)
def row_norms(double[:] out, double[:, :] a):
    cdef Py_ssize_t i
    for i in prange(out.shape[0], nogil=True):
        out[i] = cyoffload.sum(a[i] * a[i]) + cyoffload.max(a[i])
