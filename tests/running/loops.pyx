from cython cimport boundscheck, wraparound
from cython.parallel cimport prange
from libc.stdlib cimport rand


def add_one(double[:] a):
    cdef Py_ssize_t i
    for i in prange(a.shape[0], nogil=True):
        a[i] += 1


def double_into(const double[:] source, double[:] target):
    cdef Py_ssize_t i
    for i in prange(source.shape[0], nogil=True):
        target[i] = 2 * source[i]


def total(const double[:] a):
    cdef Py_ssize_t i
    cdef double s = 0
    for i in prange(a.shape[0], nogil=True):
        s += a[i]
    return s


def gather(const double[:] table, const Py_ssize_t[:] index, double[:] out):
    cdef Py_ssize_t i
    for i in prange(index.shape[0], nogil=True):
        out[i] += table[index[i]]


@boundscheck(False)
@wraparound(False)
def gather_unchecked(const double[:] table, const Py_ssize_t[:] index, double[:] out):
    cdef Py_ssize_t i
    for i in prange(index.shape[0], nogil=True):
        out[i] += table[index[i]]


def invert(const double[:] a, double[:] out):
    cdef Py_ssize_t i
    for i in prange(a.shape[0], nogil=True):
        out[i] = 1 / a[i]


def relax(double[:] a, Py_ssize_t steps):
    cdef Py_ssize_t i, _
    cdef double v
    for i in prange(a.shape[0], nogil=True):
        v = a[i]
        for _ in range(steps):
            v = v / 1.5 + 1
        a[i] = v


def opaque(int[:] out):
    cdef Py_ssize_t i
    for i in prange(out.shape[0], nogil=True):
        out[i] = rand() >= 0


cdef void add_one_quietly(double[:] a) noexcept nogil:
    cdef Py_ssize_t i
    for i in prange(a.shape[0]):
        a[i] += 1


def add_one_without_raising(double[:] a):
    add_one_quietly(a)
