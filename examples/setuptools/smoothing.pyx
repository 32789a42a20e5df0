cimport cyoffload
from cython.parallel cimport prange


def smooth(const double[:] signal, double[:] out):
    """Averages each inner sample with its two neighbours."""
    cdef Py_ssize_t i
    for i in prange(1, signal.shape[0] - 1, nogil=True):
        out[i] = (signal[i - 1] + signal[i] + signal[i + 1]) / 3


def remove_offset(double[:] signal):
    """Subtracts the mean, and returns it."""
    cdef Py_ssize_t i
    cdef double mean = cyoffload.sum(signal) / signal.shape[0]
    for i in prange(signal.shape[0], nogil=True):
        signal[i] -= mean
    return mean
