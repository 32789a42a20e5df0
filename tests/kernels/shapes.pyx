# Loop shapes that each take another way through the GPU transforms.
cimport cython
from cython.parallel cimport parallel, prange, threadid
from libc.math cimport sqrt
from libc.stdlib cimport free, malloc

ctypedef fused count_t:
    unsigned char
    int
    float
    double


def distances(const double[:, :] x, const double[:, :] y, double[:, :] out):
    cdef int i, j, k
    cdef double d
    for i in prange(x.shape[0], nogil=True):
        for j in range(y.shape[0]):
            d = 0
            for k in range(x.shape[1]):
                d = d + (x[i, k] - y[j, k]) ** 2
            out[i, j] += sqrt(d)


def product(const double[:, :, :] a, const double[:, :] b, double[:, :, :] c):
    cdef Py_ssize_t batch, i, j, k
    for batch in prange(a.shape[0], nogil=True):
        for i in range(a.shape[1]):
            for j in range(b.shape[1]):
                for k in range(b.shape[0]):
                    c[batch, i, j] += a[batch, i, k] * b[k, j]


def product_by_rows(const double[:, :] a, const double[:, :] b, double[:, :] c):
    cdef Py_ssize_t i, j, k
    cdef double factor
    for i in prange(a.shape[0], nogil=True):
        for j in range(c.shape[1]):
            c[i, j] = 0
        for k in range(a.shape[1]):
            factor = a[i, k]
            for j in range(b.shape[1]):
                c[i, j] += factor * b[k, j]


def smoothed_rows(const double[:, :] a, double[:, :] b, double[:, :] c):
    cdef Py_ssize_t i, j
    for i in prange(a.shape[0], nogil=True):
        for j in range(1, a.shape[1]):
            b[i, j] = a[i, j] * 3
        for j in range(1, a.shape[1]):
            c[i, j] = b[i, j - 1] + b[i, j]


def cosines(const double[:, :] x, double[:, :] out):
    cdef Py_ssize_t i, j, k
    cdef double dot, norm
    for i in prange(x.shape[0], nogil=True):
        for j in range(i + 1, x.shape[0]):
            dot = 0
            norm = 0
            for k in range(x.shape[1]):
                dot = dot + x[i, k] * x[j, k]
                norm = norm + x[j, k] * x[j, k]
            out[i, j] = dot / norm
            out[j, i] = dot


def lower_products(const double[:] x, double[:, :] out):
    cdef Py_ssize_t i, j
    for i in prange(x.shape[0], nogil=True):
        for j in range(i):
            out[i, j] += x[i] * x[j]


def pair_counts(const int[:, :] x, long long[:] counts):
    cdef Py_ssize_t i, j, k
    cdef long long total = 0
    cdef int d
    for i in prange(x.shape[0], nogil=True):
        for j in range(i):
            d = 0
            for k in range(x.shape[1]):
                d = d + (x[i, k] != x[j, k])
            counts[d] += 1
            total += d
    return total


def histogram(const int[:] bins, count_t[:] counts):
    cdef Py_ssize_t i
    for i in prange(bins.shape[0], nogil=True):
        counts[bins[i]] += 1


def histogram_by_pointer(const unsigned char[:] bins, int[::1] counts):
    count_bytes(bins, &counts[0])


cdef void count_bytes(const unsigned char[:] bins, int* counts) except *:
    cdef Py_ssize_t i
    for i in prange(bins.shape[0], nogil=True):
        counts[bins[i]] += 1


def row_sums(const double[:, :] x, const int[:] rows, double[:] out):
    cdef Py_ssize_t i, j
    for i in prange(x.shape[0], nogil=True):
        for j in range(x.shape[1]):
            out[rows[i]] += x[i, j]


def written_or_given(unsigned char[:] a, const unsigned char[:] b, const float[:] x, int[:] out):
    cdef Py_ssize_t i
    for i in prange(a.shape[0], nogil=True):
        a[i] += 3
        out[i] = a[i] if x[i] > 0.5 else b[i]
        a[i] = b[i]


def rows_by_thread(const double[:, :] a, double[:, :] work, double[:] out):
    cdef Py_ssize_t i, j
    for i in prange(a.shape[0], nogil=True):
        for j in range(a.shape[1]):
            work[threadid(), j] = a[i, j]
        out[i] = work[threadid(), i % a.shape[1]]


def volume(const double[:, :, :, :] a, double[:, :, :, :] out):
    cdef Py_ssize_t i, j, k, m
    for i in prange(1, a.shape[0], nogil=True):
        for j in range(0, a.shape[1], 2):
            for k in range(a.shape[2]):
                for m in range(a.shape[3] - 1, -1, -1):
                    out[i, j, k, m] = a[i, j, k, m] - a[i - 1, j, k, m]


@cython.boundscheck(False)
def reversed_rows(const double[:, :] a, double[:, :] out):
    cdef Py_ssize_t i, j, n = a.shape[1]
    cdef double* row
    with nogil, parallel():
        row = <double*>malloc(n * sizeof(double))
        for i in prange(a.shape[0]):
            for j in range(n):
                row[j] = a[i, j] * j
            for j in range(n):
                out[i, j] = row[n - 1 - j]
        free(row)


def extremes(const float[:] x):
    cdef Py_ssize_t i, lowest_at = -1, highest_at = -1
    cdef float lowest = 9, highest = -9
    for i in prange(x.shape[0], nogil=True):
        if x[i] < lowest:
            lowest = x[i]
            lowest_at = i
        if x[i] >= highest:
            highest = x[i]
            highest_at = i
    return lowest, lowest_at, highest, highest_at


def diagonal_first(const double[:, :] a, double[:] out, Py_ssize_t columns):
    cdef Py_ssize_t i, j
    cdef double own = -1, rest
    for i in prange(a.shape[0], nogil=True):
        rest = 0
        for j in range(columns):
            if i == j:
                own = a[i, j]
            else:
                rest = rest + a[i, j]
        out[i] = own - rest
