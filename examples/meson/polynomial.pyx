cimport cyoffload
from cython.parallel cimport prange


def evaluate(const double[:] coefficients, const double[:] x, double[:] out):
    """Horner's rule at each x; the highest power's coefficient comes first."""
    cdef Py_ssize_t i, k
    cdef double value
    for i in prange(x.shape[0], nogil=True):
        value = 0
        for k in range(coefficients.shape[0]):
            value = value * x[i] + coefficients[k]
        out[i] = value


def squared_error(double[:] values, const double[:] measured):
    """Leaves the residuals in `values`, and returns the sum of their squares."""
    with nogil:
        cyoffload.axpy(-1, measured, values)
        error = cyoffload.dot(values, values)
    return error
