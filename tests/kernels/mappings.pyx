# Loops that can be spread over a GPU's threads in several ways.
from cython.parallel cimport prange

cdef struct Particle:
    double position[3]
    int charge
    int kind


def scaled_sum(long long a, const int[:] x, long long[:] y, int[:] calls):
    cdef Py_ssize_t i
    cdef long long total = 0
    for i in prange(x.shape[0], nogil=True):
        y[i] += a // x[i]
        calls[0] += 1
        total += 1 + y[i]
    return total


def laplacian(const double[:, :, :] a, double[:, :, :] out):
    cdef int z, y, x
    for z in prange(1, a.shape[0] - 1, nogil=True):
        for y in range(1, a.shape[1] - 1):
            for x in range(1, a.shape[2] - 1):
                out[z, y, x] = (a[z - 1, y, x] + a[z + 1, y, x] + a[z, y - 1, x] + a[z, y + 1, x]
                                + a[z, y, x - 1] + a[z, y, x + 1]) / a[z, y, x]


def convolve(const double[:, :] image, const double[:, :] weights, double[:, :] out):
    cdef Py_ssize_t y, x, dy, dx, radius = weights.shape[0] // 2
    cdef double total
    for y in prange(image.shape[0], nogil=True):
        for x in range(image.shape[1]):
            total = 0
            for dy in range(-radius, radius + 1):
                for dx in range(-radius, radius + 1):
                    if 0 <= y + dy < image.shape[0] and 0 <= x + dx < image.shape[1]:
                        total = total + image[y + dy, x + dx] * weights[dy + radius, dx + radius]
            out[y, x] = total


def filtered(const double[:] signal, const double[:] taps, double[:] out):
    cdef Py_ssize_t i, k
    for i in prange(signal.shape[0] - taps.shape[0] + 1, nogil=True):
        for k in range(taps.shape[0]):
            out[i] += signal[i + k] * taps[k]


def transposed(const short[:, :] a, short[:, :] out, short[:, :] upper):
    cdef Py_ssize_t i, j
    for i in prange(a.shape[0], nogil=True):
        for j in range(a.shape[1]):
            out[j, i] = a[i, j] + 1
            if j > i:
                upper[j, i] = a[i, j]


def moved(const Particle[:] before, Particle[:] after):
    cdef Py_ssize_t i, axis
    for i in prange(1, before.shape[0], nogil=True):
        for axis in range(3):
            after[i].position[axis] = before[i].position[axis] + before[i].charge
        after[i].charge = -before[i].charge
        after[i].kind = before[i - 1].kind


def normalised(const double[:, :] scores, double[:, :] out):
    cdef Py_ssize_t row, j, width = scores.shape[1]
    cdef double top, total
    for row in prange(scores.shape[0], nogil=True):
        top = scores[row, 0]
        for j in range(1, width):
            if scores[row, j] > top:
                top = scores[row, j]
        total = 0
        for j in range(width):
            out[row, j] = top - scores[row, j]
            total = total + out[row, j]
        out[row, 0] += 1
        for j in range(width):
            out[row, width - 1 - j] = out[row, width - 1 - j] / total


def sparse_product(const int[:] starts, const int[:] columns, const double[:] values,
                   const double[:] x, double[:] out):
    cdef Py_ssize_t i, k
    for i in prange(out.shape[0], nogil=True):
        for k in range(starts[i], starts[i + 1]):
            out[i] += values[k] * x[columns[k]]


def row_statistics(const double[:, :] a, const int[:] passes, double[:, :] out):
    cdef Py_ssize_t i, j, lowest_at, best_at = -1
    cdef int turn, count
    cdef double lowest, total, best = -1
    for i in prange(a.shape[0], nogil=True):
        total = 0
        count = 0
        lowest = 9
        lowest_at = -1
        if passes[i] > 0:
            for turn in range(passes[i]):
                for j in range(turn, a.shape[1], 2):
                    if a[i, j] * (turn + 1) > 0.5:
                        total = total + a[i, j] * a[i, j] * turn
                        count = count + 1
        else:
            for j in range(a.shape[1]):
                if a[i, j] * a[i, j] < lowest:
                    lowest = a[i, j] * a[i, j]
                    lowest_at = j
        out[i, 0] = total
        out[i, 1] = count + lowest_at
        if total > best:
            best = total
            best_at = i
    return best, best_at


def running_sums(const double[:, :] a, double[:, :] out):
    cdef Py_ssize_t i, j
    cdef double total
    for i in prange(a.shape[0], nogil=True):
        total = 0
        for j in range(a.shape[1]):
            total = total + a[i, j]
            out[i, j] = total


def halved_sums(const double[:, :] a, double[:, :] out):
    cdef Py_ssize_t i, j
    cdef double total
    for i in prange(a.shape[0], nogil=True):
        total = 0
        for j in range(a.shape[1]):
            total = total + a[i, j]
            out[i, j] = total
            out[i, j] *= 0.5


def sums_or_firsts(const double[:, :] a, double[:] out):
    cdef Py_ssize_t i, j
    cdef double item, total = 0
    for i in prange(a.shape[0], nogil=True):
        item = a[i, 0]
        total = 0
        if item > 0:
            for j in range(a.shape[1]):
                item = a[i, j]
                if item < 0:
                    item = 1 - item
                total = total + item * item
            total = total + 1
        else:
            total = item
        out[i] = total
    return total


def binned_gaps(const double[:, :] fields, const double[:] edges, double[:] sums, long[:] counts):
    cdef Py_ssize_t i, j, field
    for i in prange(sums.shape[0], nogil=True):
        for j in range(fields.shape[1]):
            if fields[0, j] * fields[0, j] / (1 + fields[1, j]) < edges[i]:
                for field in range(fields.shape[0]):
                    counts[i] += 1
                    sums[i] += fields[field, j]
