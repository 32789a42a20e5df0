# cython: boundscheck=False, wraparound=False
# `threads` shows who ran each iteration: `threadid()` is 0 unless the block runs as it was written.
from cython.parallel cimport parallel, prange, threadid
from libc.stdlib cimport free, malloc

ctypedef double (*Function)(double) noexcept nogil

cdef extern from *:
    """
    static double halve(double x) { return x / 2; }
    static double (*foreign)(double) = halve;
    """
    Function foreign


cdef double twice(double x) noexcept nogil:
    return 2 * x


def add_reversed(const double[:, ::1] a, double[:, ::1] out, int[::1] threads, bint unforeseen):
    cdef Py_ssize_t i, k, n = a.shape[1]
    cdef Function function = twice
    cdef double* row
    if unforeseen:
        function = foreign
    with nogil, parallel(num_threads=2):
        row = <double*>malloc(n * sizeof(double))
        if row == NULL:
            with gil:
                raise MemoryError()
        for i in prange(a.shape[0], schedule="static"):
            for k in range(n):
                row[k] = function(a[i, k])
            for k in range(n):
                out[i, k] += row[n - 1 - k]
            threads[i] = threadid()
        free(row)


def count_blocks(double[::1] out, int[::1] visits):
    """It writes outside its loop, so it must never start over."""
    cdef Py_ssize_t i
    cdef Function function = foreign
    with nogil, parallel(num_threads=2):
        visits[threadid()] += 1
        for i in prange(out.shape[0]):
            out[i] = function(out[i])
