cimport cython
from cython.parallel cimport prange


def scatter(const double[:] values, const Py_ssize_t[:] index, double[:] out):
    cdef Py_ssize_t i
    for i in prange(index.shape[0], nogil=True):
        out[index[i]] = values[i]


def follow_parents(const Py_ssize_t[:] parent, long[:] depth):
    cdef Py_ssize_t i
    for i in prange(parent.shape[0], nogil=True):
        depth[i] = depth[parent[i]] + 1


def scale_rows(const int[:] starts, const double[:] factors, double[:] data):
    cdef Py_ssize_t row, k
    for row in prange(factors.shape[0], nogil=True):
        for k in range(starts[row], starts[row + 1]):
            data[k] = data[k] * factors[row] + 1


@cython.boundscheck(False)
@cython.wraparound(False)
def pad_rows(const Py_ssize_t[:] starts, const double[:] data, double[:, ::1] out):
    cdef Py_ssize_t row, k
    for row in prange(out.shape[0], nogil=True):
        for k in range(starts[row + 1] - starts[row]):
            out[row, k] = data[starts[row] + k]


def condensed_differences(const double[:] x, double[:] out):
    cdef Py_ssize_t i, j, n = x.shape[0]
    for i in prange(n, nogil=True):
        for j in range(i + 1, n):
            out[n * i - i * (i + 1) // 2 + j - i - 1] = x[i] - x[j]


@cython.boundscheck(False)
@cython.wraparound(False)
def condensed_neighbours(const double[:] triangle, double[:] out):
    cdef Py_ssize_t i, n = out.shape[0] + 1
    for i in prange(n - 1, nogil=True):
        out[i] = triangle[n * i - i * (i + 1) // 2]


def gather_through_pointer(const double[::1] table, const Py_ssize_t[:] index, double[:] out):
    cdef const double* p = &table[0]
    cdef Py_ssize_t i
    for i in prange(index.shape[0], nogil=True):
        out[i] = p[index[i]]


def copy_until_negative(const double[:] a, double[:] out):
    cdef Py_ssize_t i
    cdef long count = 0
    for i in prange(a.shape[0], nogil=True):
        if a[i] < 0:
            break
        out[i] += a[i]
        count += 1
    return i, count


cdef Py_ssize_t find(const double[:] a) noexcept nogil:
    cdef Py_ssize_t i
    for i in prange(a.shape[0]):
        if a[i] < 0:
            return i
    return -1


def first_negative(const double[:] a):
    return find(a)


def divide_until_negative(const double[:] a, const double[:] divisors):
    cdef Py_ssize_t i
    cdef double _unused
    for i in prange(a.shape[0], nogil=True):
        _unused = 1 / divisors[i]
        if a[i] < 0:
            break


def blame_a_row(const double[:] divisors, double[:] out):
    cdef Py_ssize_t i = -1, tried = 0
    cdef double doubled = -1
    try:
        for i in prange(divisors.shape[0], nogil=True):
            tried += 1
            doubled = 2 * divisors[i]
            out[i] += 1 / doubled
    except ZeroDivisionError:
        pass
    return i, tried, doubled


def store_at_wrapped_index(const double[:] x, double[:] out):
    cdef int i
    for i in prange(x.shape[0], nogil=True):
        out[<unsigned char>i] = x[i]


def count_in_clamped_column(int[:, :] counts):
    cdef Py_ssize_t i
    for i in prange(counts.shape[0], nogil=True):
        counts[i, min(i, counts.shape[1] - 1)] += 1
