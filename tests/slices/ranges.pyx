# cyoffload: range_loops=True
"""Plain range loops, whose every effect must be stock Cython's."""


def strided(long[:] out, int start, int stop):
    cdef int i = -99
    for i in range(start, stop, 3):
        out[i] = i
    else:
        out[0] += 1000
    return i


def falling(long[:] out, size_t start, size_t stop):
    cdef size_t i = 99
    for i in range(start, stop, -2):
        out[i] = i
    return i


def backwards(long[:] out, unsigned int count):
    cdef unsigned int i = 99
    for i in reversed(range(count)):
        out[i] = i
    return i


def count_above(double[:] a, double limit):
    cdef long count = 0
    cdef double highest = 0
    for i in range(a.shape[0]):
        count += a[i] > limit
        highest = max(highest, a[i])
    return count, highest


def invert(double[:] out, double[:] a, Py_ssize_t n):
    for i in range(n):
        out[i] = 1 / a[i]


def weigh(double[:] bins, int[:] index, double[:] weight):
    for i in range(index.shape[0]):
        bins[index[i]] += weight[i]


def gather(items, n):
    for i in range(n):
        items.append(i)
