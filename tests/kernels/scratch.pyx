# Scratch memory that is indexed by data, and is still each iteration's own.
from cython.parallel cimport parallel, prange
from libc.math cimport INFINITY, fabs
from libc.stdlib cimport free, malloc
from libc.string cimport memset


def nearest(const double[:, ::1] x, int k, double[:, ::1] out):
    cdef Py_ssize_t i, j, m, d, n = x.shape[0]
    cdef double* best
    cdef double s
    with nogil, parallel():
        best = <double*>malloc(k * sizeof(double))
        for i in prange(n):
            for m in range(k):
                best[m] = INFINITY
            for j in range(n):
                s = 0
                for d in range(x.shape[1]):
                    s = s + (x[i, d] - x[j, d]) ** 2
                if s < best[k - 1]:
                    m = k - 1
                    while m > 0 and best[m - 1] > s:
                        best[m] = best[m - 1]
                        m = m - 1
                    best[m] = s
            for m in range(k):
                out[i, m] = best[m]
        free(best)


def warping_distance(const double[:, ::1] x, const double[::1] q, double[::1] out):
    cdef Py_ssize_t i, a, b, n = q.shape[0]
    cdef double* prev
    cdef double* cur
    with nogil, parallel():
        prev = <double*>malloc((n + 1) * sizeof(double))
        cur = <double*>malloc((n + 1) * sizeof(double))
        for i in prange(x.shape[0]):
            for b in range(n + 1):
                prev[b] = INFINITY
            prev[0] = 0
            for a in range(x.shape[1]):
                cur[0] = INFINITY
                for b in range(1, n + 1):
                    cur[b] = fabs(x[i, a] - q[b - 1]) + min(prev[b], prev[b - 1], cur[b - 1])
                for b in range(n + 1):
                    prev[b] = cur[b]
            out[i] = prev[n]
        free(prev)
        free(cur)


def last_positive(const double[:, ::1] x, double[::1] out):
    cdef Py_ssize_t i, j, count
    cdef double* found
    with nogil, parallel():
        found = <double*>malloc((x.shape[1] + 1) * sizeof(double))
        for i in prange(x.shape[0]):
            count = 0
            for j in range(x.shape[1]):
                if x[i, j] > 0:
                    found[count] = x[i, j]
                    count = count + 1
            out[i] = found[count - 1] if count else 0
        free(found)


def mode(const unsigned char[:, ::1] x, int[::1] out):
    cdef Py_ssize_t i, j
    cdef int best
    cdef int* h
    with nogil, parallel():
        h = <int*>malloc(256 * sizeof(int))
        for i in prange(x.shape[0]):
            memset(h, 0, 256 * sizeof(int))
            for j in range(x.shape[1]):
                h[x[i, j]] += 1
            best = 0
            for j in range(256):
                if h[j] > h[best]:
                    best = j
            out[i] = best
        free(h)


def median(const float[:, :] img, float[:, :] out, int r):
    cdef int i, j, a, b, k, m, n
    cdef float w[49]
    cdef float t
    for i in prange(r, img.shape[0] - r, nogil=True):
        for j in range(r, img.shape[1] - r):
            n = 0
            for a in range(-r, r + 1):
                for b in range(-r, r + 1):
                    w[n] = img[i + a, j + b]
                    n = n + 1
            for k in range(1, n):
                t = w[k]
                m = k
                while m > 0 and w[m - 1] > t:
                    w[m] = w[m - 1]
                    m = m - 1
                w[m] = t
            out[i, j] = w[n // 2]


def sweeps(double[:, :] a, double[:, :] b, int length):
    """Recurrences through two arrays, forwards, and through one, backwards."""
    cdef int i, j
    for i in prange(a.shape[0], nogil=True):
        for j in range(1, length):
            a[i, j] = a[i, j] * 0.5 + b[i, j - 1] * a[i, j - 1]
            b[i, j] += b[i, j - 1]
        for j in range(length - 2, -1, -1):
            a[i, j] -= 0.25 * a[i, j + 1]
