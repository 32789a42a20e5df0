# cython: boundscheck=False, wraparound=False
"""Numbers, control flow and Cython's checks."""

cimport cython
from cython.parallel cimport prange
from libc.float cimport DBL_MAX
from libc.math cimport M_PI, copysign, cos, exp, fabs, floor, fmin, isinf, isnan, log, sqrt, sqrtf
from libc.stdint cimport int8_t, int16_t, int64_t, uint8_t, uint32_t, uint64_t
from libc.stdlib cimport labs


def strided(const double[:, :, :] a, double[::1, :] b, float[:, ::1] out, double scale):
    cdef Py_ssize_t i, j, k
    cdef double total
    for i in prange(a.shape[0], nogil=True, schedule="static", chunksize=2, num_threads=1):
        for j in range(a.shape[1]):
            total = 0
            for k in range(a.shape[2]):
                total += a[i, j, k] * scale
            out[i, j] = b[i, j]
            out[i, j] += total


def integers(int8_t[:] a, uint32_t[:] b, int64_t[:] c, int64_t[:, :] out):
    cdef Py_ssize_t i
    cdef uint8_t narrow
    cdef int16_t short_
    cdef uint64_t wide
    for i in prange(a.shape[0], nogil=True):
        narrow = a[i] * 3
        short_ = b[i] >> 7
        wide = c[i]
        out[i, 0] = narrow + short_ - a[i] * a[i]
        out[i, 1] = (a[i] < b[i]) + 2 * (a[i] < c[i]) + 4 * (wide > 5) + 8 * (b[i] - 7 < 3)
        out[i, 2] = (b[i] + <long>0x7FFFFFFF + 3U) ^ (b[i] * -1) ^ ~narrow
        out[i, 3] = (wide << (a[i] & 31)) | (c[i] >> 3) | (narrow << 4)
        out[i, 4] = c[i] // (a[i] | 1) + c[i] % (a[i] | 1) + a[i] // 4 + a[i] % -3 + b[i] % 7
        out[i, 5] = abs(<int>short_) + labs(c[i]) + min(a[i], 3, short_) + max(b[i], c[i])
        out[i, 6] = short_ ** 2 + narrow ** <unsigned int>(b[i] & 15) + -b[i]
        out[i, 7] = (a[i] or c[i]) + (narrow and short_) + (not a[i]) + (-5 < a[i] <= narrow)
        with cython.cdivision(True):
            out[i, 8] = c[i] / (a[i] | 1) + c[i] % (a[i] | 1) + (100 / a[i] if a[i] else 0)
        out[i, 9] = 1 if a[i] in (1, 2, 7) else 2 * (a[i] not in (3, 4))


@cython.cdivision(True)
def floats(float[:] x, double[:] y, double[:, :] out):
    cdef Py_ssize_t i
    cdef float single
    for i in prange(x.shape[0], nogil=True):
        single = x[i] * 0.1
        out[i, 0] = single + x[i] * 3 + x[i] * x[i]
        out[i, 1] = x[i] / single - y[i] / 3
        out[i, 2] = sqrt(x[i]) + sqrtf(y[i]) + fabs(y[i]) * M_PI
        out[i, 3] = min(x[i], y[i])
        out[i, 4] = max(y[i], x[i], 0.5)
        out[i, 5] = y[i] // x[i] + y[i] % x[i] + floor(y[i])
        out[i, 6] = <int>y[i] + <int64_t>x[i] if fabs(y[i]) < 1e9 and fabs(x[i]) < 1e9 else -1
        out[i, 7] = isnan(y[i]) + 2 * (isinf(x[i]) != 0) + 4 * (y[i] < DBL_MAX)
        out[i, 8] = y[i] ** 2 + abs(x[i]) + copysign(1, -y[i]) + fmin(y[i], 1)
        with cython.cdivision(False):
            out[i, 9] = y[i] % 2.5 + x[i] % -1.5


def libm(double[:] x, double[:, :] out):
    cdef Py_ssize_t i
    for i in prange(x.shape[0], nogil=True):
        out[i, 0] = exp(x[i])
        out[i, 1] = log(x[i])
        out[i, 2] = cos(x[i])
        out[i, 3] = x[i] ** 3


def real_power(double[:] x, double power, double[:] out):
    cdef Py_ssize_t i
    for i in prange(x.shape[0], nogil=True):
        out[i] = 2 * x[i] ** power + 1


def inner_loops(int[:] limits, int64_t[:, :] out):
    cdef Py_ssize_t i
    cdef int j, n
    cdef size_t u
    cdef unsigned int down
    cdef uint8_t small
    for i in prange(limits.shape[0], nogil=True):
        n = limits[i]
        j = -7
        for j in range(2, n, 3):
            out[i, 0] += j
            j = j + 100
        out[i, 1] = j
        for j in range(n, -3, -2):
            out[i, 2] = out[i, 2] * 3 + j
        for u in range(<size_t>n - 1, 12):
            out[i, 3] += u
        for down in range(n, 0, -1):
            out[i, 4] = out[i, 4] * 2 + down
        for small in range(0, 250, 100):
            out[i, 5] += small
        for j from 1 <= j <= n:
            if j % 2:
                continue
            if j > 8:
                break
        else:
            out[i, 6] = 1000
        out[i, 6] += j
        for j in reversed(range(n // 7, n, 4)):
            out[i, 7] = out[i, 7] * 5 + j
        while n > 1:
            n = n // 2 if n % 2 == 0 else 3 * n + 1
            if n == 16:
                break
            elif n == 5 or n == 10 or n == 20:
                out[i, 8] += 100
            out[i, 8] += 1
        else:
            out[i, 9] = -1


def bounds(int start, int stop, int step, int64_t[:] out):
    cdef int i = -99, last = -98
    cdef bint finished = False
    for i in prange(start, stop, step, nogil=True):
        last = i * i
        out[i] = last
    else:
        finished = True
    return i, last, finished


def reductions(int64_t[:] a, double[:] x):
    cdef Py_ssize_t i
    cdef int64_t total = 5, product = 3, mask = -1, parity = 0
    cdef uint8_t any_ = 0
    cdef double less = 1
    for i in prange(a.shape[0], nogil=True):
        total += a[i]
        product *= a[i] | 1
        mask &= a[i] | 0xFF0
        parity ^= a[i]
        any_ |= a[i] > 100
        less -= x[i]
    return total, product, mask, parity, any_, less


def search(int[:] a, int wanted, bint returns, int[:] passed):
    cdef Py_ssize_t i = -1
    for i in prange(a.shape[0], nogil=True):
        if a[i] == wanted:
            if returns:
                with gil:
                    return "returned", i
            break
        passed[i] += 1
    else:
        with gil:
            return "absent", i
    return "broke", i


@cython.boundscheck(True)
@cython.wraparound(True)
def gather(double[:, :] table, int[:] rows, int[:] columns, double[:] out):
    cdef Py_ssize_t i
    for i in prange(rows.shape[0], nogil=True):
        out[i] = table[rows[i], columns[i]] + table[-1, 0]


def divide(int64_t[:] a, int64_t[:] b, double[:] x, double[:] out):
    cdef Py_ssize_t i
    for i in prange(a.shape[0], nogil=True):
        out[i] = a[i] // b[i]
        out[i] += 1 / x[i]


cdef inline double clamp(double x, double low, double high=1) noexcept nogil:
    if x < low:
        return low
    x = min(x, high)
    return x


@cython.boundscheck(True)
cdef double lookup(double[:] table, int at) except? -1 nogil:
    if at == 13:
        with gil:
            raise ValueError("unlucky")
    assert at != 14, "no better"
    return table[at]


cdef int share(int total, int parts) noexcept nogil:
    return total // parts


def helpers(double[:] table, int[:] at, double[:] out):
    cdef Py_ssize_t i
    for i in prange(at.shape[0], nogil=True):
        out[i] = clamp(lookup(table, at[i]), clamp(-1, -0.5, 0)) + share(100, at[i])


def optional(double[:] x, double[:] weights, double[:] out):
    cdef Py_ssize_t i
    for i in prange(x.shape[0], nogil=True):
        out[i] = x[i] if weights is None else x[i] * weights[i]


@cython.boundscheck(True)
@cython.nonecheck(True)
def weighted(double[:] x, double[:] out, bint bound):
    cdef Py_ssize_t i
    cdef double[:] weights
    if bound:
        weights = out
    for i in prange(20, nogil=True):
        out[i] = x[i] + weights.shape[0]


@cython.boundscheck(True)
def caught(double[:] x, double[:] out):
    cdef Py_ssize_t i = -1
    try:
        for i in prange(20, nogil=True):
            out[i] = x[i]
    except IndexError:
        return i


def kernel(double[:] local, int half):
    cdef int größe
    for größe in prange(half, nogil=True):
        local[größe] += größe
