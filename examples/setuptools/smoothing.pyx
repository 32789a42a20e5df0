from cython.parallel cimport prange


def smooth(const double[:] signal, double[:] out):
    """Averages each inner sample with its two neighbours."""
    cdef Py_ssize_t i
    for i in prange(1, signal.shape[0] - 1, nogil=True):
        out[i] = (signal[i - 1] + signal[i] + signal[i + 1]) / 3
