"""Loops of each shape that the CPU back end treats in its own way."""

cimport cython
from cython.parallel cimport parallel, prange
from libc.math cimport exp, fabs, fmax, log, sqrt
from libc.stdint cimport int64_t, uint8_t, uint64_t
from libc.stdlib cimport free, malloc


def axpy(double a, const double[:] x, double[:] y):
    cdef Py_ssize_t i
    for i in prange(y.shape[0], nogil=True):
        y[i] += a * x[i]


def every_third(const float[::1] x, float[::1] out):
    cdef int i
    for i in prange(1, <int>x.shape[0], 3, nogil=True):
        if x[i] > 0:
            out[i] = x[i] * x[i - 1] + out[i]


def reductions(const double[:] x):
    cdef Py_ssize_t i, where = -1, positive = 0
    cdef double total = 0, top = -9, last = 7, value
    for i in prange(x.shape[0], nogil=True):
        value = x[i]
        total += value * value
        if value > 0:
            positive += 1
            last = value
        if value > top:
            top = value
            where = i
    return total, positive, top, where, last


def table_sum(const double[:, :] x):
    cdef Py_ssize_t i, j
    cdef double total = 0
    for i in prange(x.shape[0], nogil=True):
        for j in range(x.shape[1]):
            total += x[i, j] * x[i, j]
    return total


def quotients(const int[::1] a, const int[::1] b, const Py_ssize_t[::1] index, int[::1] out):
    cdef Py_ssize_t i
    for i in prange(a.shape[0], nogil=True):
        out[i] += 1
        if a[i] == 0:
            continue
        out[i] += a[i] // b[i]
        out[i] += abs(a[index[i]])


def grey(const uint8_t[:, :, ::1] rgb, uint8_t[:, ::1] out):
    cdef Py_ssize_t y, x
    for y in prange(rgb.shape[0], nogil=True):
        for x in range(rgb.shape[1]):
            if rgb[y, x, 0] != 7:
                out[y, x] = <uint8_t>(0.3 * rgb[y, x, 0] + 0.6 * rgb[y, x, 1] + 0.1 * rgb[y, x, 2])


def stencil(const double[:, :] a, double[:, :] out):
    cdef int y, x
    for y in prange(1, a.shape[0] - 1, nogil=True):
        for x in range(1, a.shape[1] - 1):
            out[y, x] = (a[y - 1, x] + a[y + 1, x] + a[y, x - 1] + a[y, x + 1]) / 4


def transpose(const double[:, ::1] a, double[:, ::1] out):
    cdef Py_ssize_t i, j
    for i in prange(a.shape[0], nogil=True):
        for j in range(a.shape[1]):
            out[j, i] = a[i, j]


def normalise(const float[:, ::1] x, float[:, ::1] out, int64_t[::1] counts):
    cdef Py_ssize_t i, j
    cdef float top, total
    cdef int64_t count
    for i in prange(x.shape[0], nogil=True):
        top = -100
        count = 0
        total = 0
        for j in range(x.shape[1]):
            top = max(top, x[i, j])
        for j in range(x.shape[1]):
            out[i, j] = x[i, j] - top
            total = total + out[i, j] * out[i, j]
        for j in range(x.shape[1]):
            out[i, j] /= total + 1
            count = count + (x[i, j] > 0)
        counts[i] = count


def product(const double[:, :] a, const double[:, :] b, double[:, :] out):
    cdef Py_ssize_t i, j, k
    for i in prange(a.shape[0], nogil=True):
        for j in range(b.shape[1]):
            for k in range(a.shape[1]):
                out[i, j] += a[i, k] * b[k, j]


def upper_distances(const float[:, ::1] points, float[:, ::1] out):
    cdef Py_ssize_t i, j, k
    cdef float gap, total
    for i in prange(points.shape[0], nogil=True):
        for j in range(i + 1, points.shape[0]):
            total = 0
            for k in range(points.shape[1]):
                gap = points[i, k] - points[j, k]
                total = total + gap * gap
            out[i, j] = sqrt(total)


def forces(const double[:, :] at, double[:, :] out):
    cdef Py_ssize_t i, j
    cdef double dx, dy, inverse
    for i in prange(at.shape[0], nogil=True):
        for j in range(at.shape[0]):
            if i != j:
                dx = at[j, 0] - at[i, 0]
                dy = at[j, 1] - at[i, 1]
                inverse = 1 / sqrt(dx * dx + dy * dy)
                out[i, 0] += dx * inverse
                out[i, 1] += dy * inverse


def later_sums(const double[::1] x, double[::1] out):
    cdef Py_ssize_t i, j
    cdef double total
    for i in prange(x.shape[0], nogil=True):
        total = 0
        for j in range(i + 1, x.shape[0]):
            total = total + sqrt(fabs(x[i] - x[j]))
        out[i] = total


def sparse_rows(const int[::1] starts, const int[::1] columns, const double[::1] x,
                double[::1] out):
    cdef int i, k
    cdef double total
    for i in prange(out.shape[0], nogil=True):
        total = 0
        for k in range(starts[i], starts[i + 1]):
            total = total + sqrt(fabs(x[columns[k]])) / 3
        out[i] = total


def orbits(const double[::1] start, int limit, int[::1] steps, double[::1] ends):
    cdef Py_ssize_t i
    cdef int n
    cdef double z
    for i in prange(start.shape[0], nogil=True):
        z = start[i]
        n = 0
        while n < limit:
            n = n + 1
            z = z * z + start[i]
            if z < -0.5:
                continue
            if z > 2:
                break
            z = z / 1.5
        else:
            n = -1
        steps[i] = n
        ends[i] = z


@cython.cdivision(True)
def walks(const uint64_t[::1] seeds, int length, int[::1] hits):
    cdef Py_ssize_t i
    cdef uint64_t state
    cdef int _
    for i in prange(seeds.shape[0], nogil=True):
        state = seeds[i]
        for _ in range(length):
            state = state ^ (state << 13)
            state = state ^ (state >> 7)
            if state & 3:
                hits[<Py_ssize_t>(sqrt((state >> 11) / 9007199254740992.0) * hits.shape[0])] += 1


def weighted_counts(const Py_ssize_t[::1] bins, const double[::1] weights, double[:] out):
    cdef Py_ssize_t i
    for i in prange(bins.shape[0], nogil=True):
        out[bins[i]] += weights[i]


def own_tables(const double[::1] x, int size, double[::1] out):
    cdef Py_ssize_t i, k
    cdef double* powers
    with nogil, parallel():
        powers = <double*>malloc(size * sizeof(double))
        for i in prange(x.shape[0]):
            powers[0] = 1
            for k in range(1, size):
                powers[k] = sqrt(powers[k - 1] + fabs(x[i]))
            out[i] = powers[size - 1] - powers[size // 2]
        free(powers)


def shared_scratch(const double[:, ::1] x, double[::1] scratch, double[::1] out):
    cdef Py_ssize_t i, k, width = x.shape[1]
    for i in prange(x.shape[0], nogil=True):
        for k in range(width):
            scratch[k] = x[i, k] / 3
        for k in range(width):
            out[i] += scratch[k] * scratch[width - 1 - k]


def exponentials(const double[:] x, double[:] out):
    cdef Py_ssize_t i
    for i in prange(x.shape[0], nogil=True):
        out[i] = exp(x[i]) if x[i] < 0 else log(fmax(x[i], 2))


def digits(const double[::1] x, int[::1] out):
    cdef Py_ssize_t i
    for i in prange(x.shape[0], nogil=True):
        out[i] = <int>(log(x[i]) / log(3))


def threshold(const uint8_t[:] levels, uint8_t[:] out):
    cdef Py_ssize_t i
    for i in prange(levels.shape[0], nogil=True):
        out[i] = 255 if levels[i] > 100 else levels[i]


def scale_rows(const double[:, :] a, double[:, :] out):
    cdef Py_ssize_t i, j
    cdef double first
    for i in prange(a.shape[0], nogil=True):
        first = a[i, 0]
        for j in range(a.shape[1]):
            out[i, j] = a[i, j] * first


def ratios(const double[:, ::1] a, const Py_ssize_t[:, ::1] index, double[:, ::1] out):
    cdef Py_ssize_t i, j
    for i in prange(a.shape[0], nogil=True):
        for j in range(a.shape[1]):
            out[i, j] = a[i, index[i, j]] / a[i, j]


def window_sums(const double[::1] x, int width, double[::1] out):
    cdef Py_ssize_t i, j
    cdef double total
    for i in prange(out.shape[0], nogil=True):
        total = 0
        for j in range(i, i + width):
            total = total + x[j]
        out[i] = total


def differing_bits(const uint64_t[::1] a, const uint64_t[::1] b, int[::1] out):
    cdef Py_ssize_t i
    cdef uint64_t bits
    for i in prange(out.shape[0], nogil=True):
        bits = a[i] ^ b[i]
        bits = bits - ((bits >> 1) & 0x5555555555555555ULL)
        bits = (bits & 0x3333333333333333ULL) + ((bits >> 2) & 0x3333333333333333ULL)
        out[i] = (((bits + (bits >> 4)) & 0x0F0F0F0F0F0F0F0FULL) * 0x0101010101010101ULL) >> 56


def borders(const double[:, :] a, int reach, double[:, :] out):
    cdef int i, j, step, mirrored, width = a.shape[1]
    cdef double total
    for i in prange(a.shape[0], nogil=True):
        for j in range(width):
            total = a[i - 1, j - 1] - a[i, (j + 1) % width]
            for step in range(-reach, reach + 1):
                mirrored = j + step
                if mirrored < 0:
                    mirrored = -mirrored
                total = total + a[i, min(mirrored, width - 1)]
            out[i, j] = total


def ring(const double[:] x, Py_ssize_t shift, double[:] out):
    cdef Py_ssize_t i, n = x.shape[0]
    for i in prange(n, nogil=True):
        out[i] = x[(i + shift) % n] - x[i - 1 if i != 0 else n - 1]


def warping(const double[:, :] series, const double[:] query, double[:] out):
    cdef Py_ssize_t s, i, j, n = query.shape[0]
    cdef double* row
    with nogil, parallel():
        row = <double*>malloc((n + 1) * sizeof(double))
        for s in prange(series.shape[0]):
            for j in range(n + 1):
                row[j] = j
            for i in range(series.shape[1]):
                for j in range(n):
                    row[j + 1] = fabs(series[s, i] - query[j]) + min(row[j + 1], row[j])
            out[s] = row[n]
        free(row)


def leaders(const double[:, :] x, int first, int[:] out):
    cdef int i, j, best
    for i in prange(x.shape[0], nogil=True):
        best = first
        for j in range(x.shape[1]):
            if x[i, j] > x[i, best]:
                best = j
        out[i] = best


@cython.boundscheck(False)
@cython.wraparound(False)
def spans(const float[:, :] x, int64_t[:] out):
    cdef Py_ssize_t i, j, low, high
    for i in prange(x.shape[0], nogil=True):
        low = high = 0
        for j in range(1, x.shape[1]):
            if x[i, j] <= x[i, low]:
                low = j
            if x[i, j] > x[i, high]:
                high = j
        out[i] = high - low


def one_past_the_leader(const double[:, :] x, int[:] out):
    cdef int i, j, best
    for i in prange(x.shape[0], nogil=True):
        best = 0
        for j in range(x.shape[1]):
            if x[i, j] > x[i, best]:
                best = j + 1
        out[i] = best


def thresholds(const float[:] x, int[:] out):
    cdef Py_ssize_t i
    for i in prange(x.shape[0], nogil=True):
        out[i] = (
            (x[i] < 0.1) + 2 * (x[i] <= 0.1) + 4 * (x[i] > 0.7) + 8 * (x[i] >= 0.7)
            + 16 * (0.7 < x[i]) + 32 * (0.1 >= x[i]) + 64 * (-0.1 > x[i]) + 128 * (-0.7 <= x[i])
            + 256 * (x[i] == 0.1) + 512 * (x[i] != 0.5) + 1024 * (x[i] < 1e300)
        )


def choices(const double[:] x, double[:] a, double[:] b):
    cdef Py_ssize_t i
    cdef double square
    for i in prange(x.shape[0], nogil=True):
        if x[i] < 0:
            square = x[i] * x[i]
            a[i] = square
            b[i] = square + x[i]
        else:
            a[i] = 2
            b[i] = x[i] - 1
        if b[i] > 0.5:
            b[i] = 0.5
        elif b[i] < -0.1:
            b[i] = -0.1


def row_folds(const int[:, :] a, int[:, :] out):
    cdef Py_ssize_t i, j
    cdef int count, least, bits
    cdef long total = 0
    for i in prange(a.shape[0], nogil=True):
        count, least, bits = 3, a[i, 0], 0
        for j in range(a.shape[1]):
            least = min(least, a[i, j])
            total += a[i, j]
            if a[i, j] < 0:
                continue
            count = count + 1
            bits = bits ^ a[i, j]
        out[i, 0], out[i, 1], out[i, 2] = count, least, bits
    return total
