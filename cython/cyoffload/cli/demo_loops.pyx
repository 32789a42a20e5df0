# cython: boundscheck=False, wraparound=False, cdivision=True
from cython.parallel cimport prange
from libc.math cimport cos, sqrt


def ripples(const double[:, ::1] sources, double[:, ::1] pond):
    """The height of the water where waves from several sources meet."""
    cdef Py_ssize_t row, column, k
    cdef double dx, dy, distance, height
    for row in prange(pond.shape[0], nogil=True):
        for column in range(pond.shape[1]):
            height = 0
            for k in range(sources.shape[0]):
                dx = column - sources[k, 0]
                dy = row - sources[k, 1]
                distance = sqrt(dx * dx + dy * dy)
                height = height + cos(0.2 * distance) / (1 + distance)
            pond[row, column] = height


def nearest(const double[:, ::1] sites, double[:, ::1] image):
    """The distance from each pixel to the site that is closest to it."""
    cdef Py_ssize_t row, column, k
    cdef double dx, dy, least
    for row in prange(image.shape[0], nogil=True):
        for column in range(image.shape[1]):
            least = 1e300
            for k in range(sites.shape[0]):
                dx = column - sites[k, 0]
                dy = row - sites[k, 1]
                least = min(least, dx * dx + dy * dy)
            image[row, column] = sqrt(least)
