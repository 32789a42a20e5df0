# cyoffload: range_loops=True
"""What stock Cython cannot compile, or would not launch."""

cimport cyoffload


def blend(double[:] a, const double[:] b, int by):
    a[by:] = 2 * a[: a.shape[0] - by] + b[by:] * b[0]
    return cyoffload.sum(a * b)


def scale(double[:] a):
    cdef Py_ssize_t i
    for i in range(a.shape[0]):
        a[i] *= 3
