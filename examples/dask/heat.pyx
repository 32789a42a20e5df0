# cython: language_level=3
import numpy as np

from cython.parallel import prange


def diffuse(const double[:, :] plate, int steps):
    """The temperatures after some steps of heat flow. Those at the edges are held."""
    cdef double[:, ::1] old = np.array(plate, order="C"), new = np.array(plate, order="C")
    cdef Py_ssize_t i, j
    for _ in range(steps):
        for i in prange(1, old.shape[0] - 1, nogil=True):
            for j in range(1, old.shape[1] - 1):
                new[i, j] = 0.25 * (old[i - 1, j] + old[i + 1, j] + old[i, j - 1] + old[i, j + 1])
        old, new = new, old
    return np.asarray(old)
