# Built by each version of stock Cython.

cimport cyoffload
from cython.parallel cimport prange


def with_layouts(double[:, ::1] c, double[::1, :] f, const double[::1] v):
    """Views of each kind of type that slicing gives."""
    cdef double total
    with nogil:
        cyoffload.copy(v, c[:, 1])
        cyoffload.axpy(2, c[:, ::2].T, f[:3, :])
        cyoffload.fill(c[None, 0, 2:], -1)
        cyoffload.matmul(c[:, :4], f[1:, :3], f.T[:, 2:])
        total = cyoffload.sum(c) + cyoffload.max(f) + cyoffload.min(c[::2]) + cyoffload.sum(v[1:])
        total += cyoffload.dot(v, c[:, 3])
    return total


def row_sums(const double[:, :] a, double[:, :] out):
    cdef Py_ssize_t i
    for i in prange(a.shape[0], nogil=True):
        cyoffload.fill(out[i], cyoffload.sum(a[i]))
