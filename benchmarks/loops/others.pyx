from cython.parallel cimport parallel, prange
from libc.math cimport INFINITY, cos, floor, sin
from libc.stdlib cimport free, malloc


def nearest_centre(const float[:, ::1] points, const float[:, ::1] centres, int[::1] out):
    cdef Py_ssize_t i, c, axis
    cdef float best, squared, gap
    for i in prange(points.shape[0], nogil=True):
        best = INFINITY
        for c in range(centres.shape[0]):
            squared = 0
            for axis in range(points.shape[1]):
                gap = points[i, axis] - centres[c, axis]
                squared = squared + gap * gap
            if squared < best:
                best = squared
                out[i] = c


def edit_distance(const unsigned char[:, ::1] reads, const unsigned char[::1] gene, int[::1] out):
    cdef Py_ssize_t r, i, j, length = gene.shape[0]
    cdef int diagonal, above
    cdef int* row
    with nogil, parallel():
        row = <int*>malloc((length + 1) * sizeof(int))
        for r in prange(reads.shape[0]):
            for j in range(length + 1):
                row[j] = j
            for i in range(reads.shape[1]):
                diagonal = row[0]
                row[0] = i + 1
                for j in range(length):
                    above = row[j + 1]
                    row[j + 1] = min(above + 1, row[j] + 1, diagonal + (reads[r, i] != gene[j]))
                    diagonal = above
            out[r] = row[length]
        free(row)


def smooth_both_ways(const double[:, ::1] signals, double weight, double[:, ::1] out):
    """A recursive filter along each row, forwards and then backwards."""
    cdef Py_ssize_t i, t, length = signals.shape[1]
    cdef double level
    for i in prange(signals.shape[0], nogil=True):
        level = signals[i, 0]
        for t in range(length):
            level = level + weight * (signals[i, t] - level)
            out[i, t] = level
        for t in range(length - 1, -1, -1):
            level = level + weight * (out[i, t] - level)
            out[i, t] = level


def deposit(const double[:, ::1] places, double[:, ::1] out):
    """Cloud in cell: each particle's mass goes to the four nodes around it."""
    cdef Py_ssize_t p, y, x
    cdef double down, across
    for p in prange(places.shape[0], nogil=True):
        y = <Py_ssize_t>floor(places[p, 0])
        x = <Py_ssize_t>floor(places[p, 1])
        down = places[p, 0] - y
        across = places[p, 1] - x
        out[y, x] += (1 - down) * (1 - across)
        out[y, x + 1] += (1 - down) * across
        out[y + 1, x] += down * (1 - across)
        out[y + 1, x + 1] += down * across


def periodogram(const double[::1] times, const double[::1] values, const double[::1] frequencies,
                double[::1] out):
    cdef Py_ssize_t f, t
    cdef double real, imaginary
    for f in prange(frequencies.shape[0], nogil=True):
        real = 0
        imaginary = 0
        for t in range(times.shape[0]):
            real = real + values[t] * cos(frequencies[f] * times[t])
            imaginary = imaginary + values[t] * sin(frequencies[f] * times[t])
        out[f] = real * real + imaginary * imaginary
