from cython.parallel cimport prange


def blend(const double[:, :] source, double[:, :] target):
    cdef Py_ssize_t i, j
    for i in prange(target.shape[0], nogil=True):
        for j in range(target.shape[1]):
            target[i, j] = 0.5 * (target[i, j] + source[i, j]) + 1


def inject_and_sum(double[:, :] field, double pulse):
    """The host indexes the array before and after the loop."""
    cdef Py_ssize_t i, j
    cdef double total = 0
    field[1, 2] += pulse
    for i in prange(field.shape[0], nogil=True):
        for j in range(field.shape[1]):
            field[i, j] -= 1
            total += field[i, j]
    return total, field[2, 1]


def shape_in_c_order(double[:, ::1] a):
    return a.shape[0], a.shape[1]
