from cython.parallel cimport prange
from libc.math cimport floor
from libc.stdint cimport int64_t, uint64_t


def warp(const float[:, ::1] image, const float[:, ::1] from_y, const float[:, ::1] from_x,
         float[:, ::1] out):
    """Samples the image between its pixels; what falls outside it is black."""
    cdef Py_ssize_t y, x, top, left
    cdef double down, across, upper, lower
    for y in prange(out.shape[0], nogil=True):
        for x in range(out.shape[1]):
            top = <Py_ssize_t>floor(from_y[y, x])
            left = <Py_ssize_t>floor(from_x[y, x])
            if top < 0 or left < 0 or top + 1 >= image.shape[0] or left + 1 >= image.shape[1]:
                out[y, x] = 0
                continue
            down = from_y[y, x] - top
            across = from_x[y, x] - left
            upper = (1 - across) * image[top, left] + across * image[top, left + 1]
            lower = (1 - across) * image[top + 1, left] + across * image[top + 1, left + 1]
            out[y, x] = (1 - down) * upper + down * lower


def histogram(const double[::1] values, int64_t[::1] counts):
    """Counts the values in equal bins between 0 and 1."""
    cdef Py_ssize_t i, bins = counts.shape[0]
    for i in prange(values.shape[0], nogil=True):
        if 0 <= values[i] < 1:
            counts[<Py_ssize_t>(values[i] * bins)] += 1


cdef inline int popcount(uint64_t bits) noexcept nogil:
    bits -= (bits >> 1) & 0x5555555555555555ULL
    bits = (bits & 0x3333333333333333ULL) + ((bits >> 2) & 0x3333333333333333ULL)
    bits = (bits + (bits >> 4)) & 0x0F0F0F0F0F0F0F0FULL
    return (bits * 0x0101010101010101ULL) >> 56


def hamming(const uint64_t[:, ::1] queries, const uint64_t[:, ::1] codes, int[:, ::1] out):
    cdef Py_ssize_t i, j, word
    cdef int distance
    for i in prange(queries.shape[0], nogil=True):
        for j in range(codes.shape[0]):
            distance = 0
            for word in range(codes.shape[1]):
                distance = distance + popcount(queries[i, word] ^ codes[j, word])
            out[i, j] = distance
