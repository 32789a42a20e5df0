# cython: boundscheck=False, wraparound=False, cdivision=True
"""What means something else when the module is C++."""

from cython.parallel cimport prange
from libc.math cimport sqrt
from libcpp cimport bool


def overloads(float[:] x, double complex[:] z, bool negate):
    cdef Py_ssize_t i
    cdef bool large
    for i in prange(x.shape[0], nogil=True):
        large = x[i] > 1
        z[i] = (z[i] + sqrt(x[i]) * x[i]) * z[i] / (x[i] + 1j)
        x[i] = -x[i] if negate and large else x[i]
