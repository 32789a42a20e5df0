# cyoffload: device=opencl
from cython.parallel cimport prange


def add_one(double[:] a):
    cdef Py_ssize_t i
    for i in prange(a.shape[0], nogil=True):
        a[i] += 1
