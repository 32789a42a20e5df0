from cython.parallel cimport prange


def saxpy(double a, const double[::1] x, double[::1] y):
    cdef Py_ssize_t i
    for i in prange(y.shape[0], nogil=True):
        y[i] += a * x[i]


def sum_of_squares(const double[::1] x):
    cdef Py_ssize_t i
    cdef double total = 0
    for i in prange(x.shape[0], nogil=True):
        total += x[i] * x[i]
    return total


def grey(const unsigned char[:, :, ::1] rgb, unsigned char[:, ::1] out):
    cdef Py_ssize_t y, x
    cdef double luma
    for y in prange(rgb.shape[0], nogil=True):
        for x in range(rgb.shape[1]):
            luma = 0.299 * rgb[y, x, 0] + 0.587 * rgb[y, x, 1] + 0.114 * rgb[y, x, 2]
            out[y, x] = <unsigned char>(luma + 0.5)
