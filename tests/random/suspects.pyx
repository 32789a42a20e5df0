# Loops that each sit where two analyses or transforms meet.
cimport cython
from cython.parallel cimport prange, threadid
from libc.math cimport fabs, fmax


def scatter_until(const long[:] index, const double[:] x, double[:] out):
    cdef Py_ssize_t i
    for i in prange(index.shape[0], nogil=True):
        if x[i] < 0:
            break
        out[index[i]] = x[i]


def rows_until(const long[:] starts, double[:] data, const double[:] x):
    cdef Py_ssize_t i, j
    for i in prange(x.shape[0], nogil=True):
        for j in range(starts[i], starts[i + 1]):
            data[j] = data[j] * 2
        if x[i] < 0:
            break


def scratch_until(const double[:] x, double[:] w, double[:] out):
    cdef Py_ssize_t i, j
    for i in prange(x.shape[0], nogil=True):
        for j in range(w.shape[0]):
            w[j] = x[i] + j
        out[i] = w[1] * w[2]
        if x[i] < 0:
            break


def scratch_after_leaving(const double[:] x, double[:] w, double[:] out):
    cdef Py_ssize_t i, j
    for i in prange(x.shape[0], nogil=True):
        if x[i] < 0:
            break
        for j in range(w.shape[0]):
            w[j] = x[i] + j
        out[i] = w[1] * w[2]


def best_until(const double[:] x):
    cdef Py_ssize_t i, where = -1
    cdef double best = 0, total = 0
    for i in prange(x.shape[0], nogil=True):
        if x[i] >= best:
            best = x[i]
            where = i
        total += x[i]
        if x[i] < 0:
            break
    return best, where, total


def mark(const long[:] index, unsigned char[:] seen):
    cdef Py_ssize_t i
    for i in prange(index.shape[0], nogil=True):
        seen[index[i]] = 1


def mark_neighbours(const double[:] x, int[:] seen):
    cdef Py_ssize_t i
    for i in prange(x.shape[0], nogil=True):
        if x[i] < 3:
            seen[i] = 1
            seen[i + 1] = 1
            seen[i + 2] = 1


def clear_overlapping(int[:] a, Py_ssize_t n):
    cdef Py_ssize_t i, j
    for i in prange(n, nogil=True):
        for j in range(3):
            a[2 * i + j] = 0


def sum_one_row_back(const double[:, :] x, double[:] out):
    """Each element is one iteration's, so its sum must keep its order."""
    cdef Py_ssize_t i, j
    for i in prange(x.shape[0], nogil=True):
        for j in range(x.shape[1]):
            out[i - 1] += x[i, j]


def shift_around(const double[:] x, double[:] out):
    cdef Py_ssize_t i
    for i in prange(x.shape[0], nogil=True):
        out[i - 2] = x[i]


def through_two_names(double[:] a, const double[:] b, const long[:] index):
    cdef Py_ssize_t i
    for i in prange(index.shape[0], nogil=True):
        a[i] = b[index[i]] + 1


def index_rewritten(long[:] out, const long[:] index):
    cdef Py_ssize_t i
    for i in prange(index.shape[0], nogil=True):
        out[index[i]] = i // 2


@cython.boundscheck(False)
@cython.wraparound(False)
def narrow_index(const double[:] x, double[:] out):
    cdef int i
    cdef unsigned char k
    for i in prange(x.shape[0], nogil=True):
        k = i
        out[k] = x[i]


@cython.boundscheck(False)
@cython.wraparound(False)
def past_the_row(double[:, ::1] a, const long[:] column):
    cdef Py_ssize_t i
    cdef double* row
    for i in prange(column.shape[0], nogil=True):
        row = &a[i, 0]
        row[0] = row[column[i]] + 1


def bytes_of_items(double[::1] a):
    cdef Py_ssize_t i
    for i in prange(a.shape[0] - 1, nogil=True):
        (<unsigned char*>&a[i])[8] = (<unsigned char*>&a[i])[0] + 1


def scratch_by_data(const double[:] x, const long[:] index, double[:] w, double[:] out):
    cdef Py_ssize_t i
    for i in prange(x.shape[0], nogil=True):
        w[index[i] & 3] = x[i]
        out[i] = w[index[i] & 3]


def scratch_of_falling_length(const double[:] x, double[:, :] w, double[:] out):
    cdef Py_ssize_t i, j
    for i in prange(x.shape[0], nogil=True):
        for j in range(1 + (x.shape[0] - 1 - i) % 4):
            w[threadid(), j] = x[i] + j
        out[i] = w[threadid(), 0]


def sum_then_total(const double[:] x, double[:] total, const double[:] same, double[:] out):
    cdef Py_ssize_t i
    for i in prange(x.shape[0], nogil=True):
        total[0] += x[i]
        out[i] = same[0]


def saturating_count(const long[:] index):
    cdef Py_ssize_t i
    cdef unsigned char count = 0
    cdef bint odd = False
    for i in prange(index.shape[0], nogil=True):
        count = <bint>(count + index[i] - 1)
        odd = odd != (index[i] & 1)
    return count, odd


def truncating_sum(const double[:] x, long[:] bins):
    cdef Py_ssize_t i
    for i in prange(x.shape[0], nogil=True):
        bins[i & 3] = <long>(bins[i & 3] + x[i] - 4.5)


def last_but_reset(const double[:] x):
    cdef Py_ssize_t i
    cdef double best = 0
    for i in prange(x.shape[0], nogil=True):
        if x[i] > best:
            best = x[i]
        if i % 1000 == 998:
            best = 0
    return best


def unsigned_countdown(const double[:, :] x, double[:] out):
    cdef Py_ssize_t i
    cdef unsigned int j = 9
    cdef size_t k = 9
    cdef double total
    for i in prange(x.shape[0], nogil=True):
        total = 0
        for j in range(i % 4, 0, -1):
            total = total * 0.5 + x[i, j]
        for k in range(i % 6, 1, -2):
            total = total * 0.5 + x[i, k]
        out[i] = total
    return j, k


def clamp_at_zero(const double[:] x, const float[:] narrow, double[:, :] out):
    cdef Py_ssize_t i, k
    cdef double least
    for i in prange(x.shape[0], nogil=True):
        out[i, 0] = <float>max(narrow[i], 0.0)
        out[i, 1] = x[i] if x[i] < 0 else 0
        least = 0
        for k in range(2):
            if x[i] * (k + 1) < least:
                least = x[i] * (k + 1)
        out[i, 2] = least


cdef inline int lesser(int a, int b) noexcept nogil:
    return a if a < b else b


@cython.boundscheck(False)
@cython.wraparound(False)
def up_to_the_lesser(float[:, :, ::1] out, float[:] x, int rows, int start, int stop, int owned,
                     int origin, int across, int along, float weight):
    cdef Py_ssize_t j, k
    for j in prange(rows, nogil=True):
        for k in range(max(start - origin, rows - origin), lesser(stop, owned)):
            out[0, j, k] -= weight * x[across * (j - origin) + along * (k - origin)]


@cython.boundscheck(False)
@cython.wraparound(False)
cdef Py_ssize_t find_negative_row(double[:, ::1] x) noexcept nogil:
    cdef Py_ssize_t i, j
    for i in prange(x.shape[0]):
        for j in range(x.shape[1]):
            if x[i, j] < 0:
                return i
    return -1


def row_of_first_negative(double[:, ::1] x):
    return find_negative_row(x)


def promoted_extremes(const unsigned char[:] pixels, const int[:] counts, const float[:] x):
    cdef Py_ssize_t i, where = -1
    cdef unsigned char brightest = 3
    cdef short darkest = 300
    cdef int most = 0, fewest = 100
    cdef float largest = 0
    for i in prange(x.shape[0], nogil=True):
        if pixels[i] > brightest:
            brightest = pixels[i]
            where = i
        darkest = min(darkest, pixels[i])
        most = max(most, counts[i] + 1)
        fewest = min(counts[i], fewest)
        largest = fmax(largest, fabs(x[i]))
    return brightest, where, darkest, most, fewest, largest


def truncated_extreme(const long[:] x):
    cdef Py_ssize_t i
    cdef unsigned char most = 0
    for i in prange(x.shape[0], nogil=True):
        most = max(most, x[i])
    return most


def shortest_paths(double[:, :] d):
    cdef Py_ssize_t i, j, k
    for k in range(0, d.shape[0], 23):
        for i in prange(d.shape[0], nogil=True):
            for j in range(d.shape[0]):
                if d[i, k] + d[k, j] < d[i, j]:
                    d[i, j] = d[i, k] + d[k, j]


def around_the_pivot_row(double[:, :] x, Py_ssize_t k):
    cdef Py_ssize_t i, j
    for i in prange(x.shape[0], nogil=True):
        if i != k:
            for j in range(x.shape[1]):
                x[i, j] = x[i, j] * 0.5 - x[k, j]


def two_pivots(double[:, :] x):
    cdef Py_ssize_t i, j
    for i in prange(x.shape[0], nogil=True):
        for j in range(x.shape[1]):
            x[i, j] = x[i, j] + x[5, j] - x[900, j]


def narrowed_around(const float[:] x, float[:] out):
    cdef Py_ssize_t i
    for i in prange(x.shape[0], nogil=True):
        out[i - 1] += x[i] * 0.1


@cython.boundscheck(False)
@cython.wraparound(False)
def mark_while_summing(int[:] x, double[:, :] out):
    cdef Py_ssize_t i
    cdef int _j, total
    for i in prange(x.shape[0], nogil=True):
        total = 1
        for _j in range(i, -1, -1):
            if <size_t>x[i] < 3:
                out[i, x[i]] = 2.5
            total = max(total, total + x[i])
        x[i] *= total


def scale_rows(const long[:] starts, float[:] values):
    cdef Py_ssize_t i, k
    for i in prange(starts.shape[0] - 1, nogil=True):
        for k in range(starts[i], starts[i + 1]):
            values[k] *= 1.0 / (i + 3)


def added_twice(const float[:] x, float[:] out):
    cdef Py_ssize_t i
    for i in prange(x.shape[0], nogil=True):
        out[i - 1] += x[i]
        out[i - 1] += x[i] * x[i]


def greatest_negative(const unsigned short[:] x, int[:] out):
    cdef Py_ssize_t i, j
    cdef int most
    for i in prange(out.shape[0], nogil=True):
        most = -100
        for j in range(x.shape[0]):
            most = max(most, -x[j])
        out[i] = most


def scatter_after_skipping(const long[:] index, const long[:] rows, const double[:, :] x,
                           double[:] out):
    cdef Py_ssize_t i, j
    cdef double _unused
    for i in prange(index.shape[0], nogil=True):
        out[index[i]] = i
        for j in range(32):
            if x[rows[j], 0] > 0:
                continue
            _unused = x[i // 8, 1]


def added_in_rounds(const float[:] x, const long[:] index, float[:] out):
    cdef Py_ssize_t i, j, turn
    for i in prange(x.shape[0] // 2, nogil=True):
        for turn in range(3):
            for j in range(2):
                out[index[2 * i + j]] += x[i] * x[turn]


def added_while_stepping(const float[:] x, float[:] out):
    cdef Py_ssize_t i, j, turn
    for i in prange(x.shape[0] // 2, nogil=True):
        for turn in range(3):
            j = -1
            while j + 1 < 2:
                j = j + 1
                out[2 * i + j] += x[i] * x[turn]
