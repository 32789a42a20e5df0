"""Unedited functions that are given Arrays, and every way in which their host code can look."""

from cython.parallel cimport parallel, prange
from libc.stdlib cimport free, malloc

cimport cython

ctypedef fused real:
    float
    double

cdef struct Pair:
    double left
    double right

cdef double[4] WEIGHTS = [1, 2, 3, 4]
cdef double[:] kept


cdef double double_up(double[:] a) except -1 nogil:
    cdef Py_ssize_t i
    for i in prange(a.shape[0]):
        a[i] *= 2
    return 0


def twice(double[:] a):
    double_up(a)


cpdef void axpy(double alpha, const real[:] x, real[:] y):
    cdef Py_ssize_t i
    for i in prange(y.shape[0], nogil=True):
        y[i] += alpha * x[i]


def weigh(const double[:] x, double[:] out):
    cdef Py_ssize_t i
    for i in prange(out.shape[0], nogil=True):
        out[i] = x[i] * WEIGHTS[i & 3]


def total(const double[:] x):
    cdef Py_ssize_t i
    cdef long result = 0
    for i in prange(x.shape[0], nogil=True):
        result += <long>x[i]
    return result


def divide(double[:] a, const double[:] by):
    cdef Py_ssize_t i
    for i in prange(a.shape[0], nogil=True):
        a[i] = a[i] / by[i]


@cython.boundscheck(False)
@cython.wraparound(False)
def count(const long[:] bins, long[:] counts):
    cdef Py_ssize_t i
    for i in prange(bins.shape[0], nogil=True):
        counts[bins[i]] += 1


def scale(double[:] a, double dx):
    cdef Py_ssize_t i
    for i in prange(a.shape[0], nogil=True):
        a[i] = (a[i] + 1) / (dx * dx)


def through_scratch(double[:] a):
    cdef Py_ssize_t i
    cdef double* scratch
    with nogil, parallel():
        scratch = <double*>malloc(sizeof(double))
        for i in prange(a.shape[0]):
            scratch[0] = a[i]
            a[i] += scratch[0]
        free(scratch)


def running_sum(double[:] a):
    cdef Py_ssize_t i
    for i in prange(1, a.shape[0], nogil=True):
        a[i] += a[i - 1]


def diffuse(double[:, ::1] old, double[:, ::1] new, double[:] probe, int sources):
    """Sources and a receiver at each step."""
    cdef Py_ssize_t y, x, step, source
    for step in range(probe.shape[0]):
        for source in range(sources):
            old[3, 4 + source] += 1
        for y in prange(1, old.shape[0] - 1, nogil=True):
            for x in range(1, old.shape[1] - 1):
                new[y, x] = (old[y - 1, x] + old[y + 1, x] + old[y, x - 1] + old[y, x + 1]) / 4
        probe[step] = new[4, 4]
        old, new = new, old


def from_object(data):
    cdef double[:] a = data
    cdef double[:] odd = a[1::2]
    if a is not None and a.size == len(a):
        double_up(odd)
        double_up(a[::3])


def element(const double[:] a, int index):
    return a[index]


def members(Pair[:] pairs):
    cdef Py_ssize_t i
    for i in prange(pairs.shape[0], nogil=True):
        pairs[i].left += pairs[i].right
    pairs[1].right = pairs[2].left
    for i in prange(<Py_ssize_t>pairs[0].left, nogil=True):
        pairs[i].left += pairs[i].right


cdef double first(double[:] a) noexcept nogil:
    return a[0]


cdef void bump(double* item) noexcept nogil:
    item[0] += 1


def look(double[:] a, str how, call):
    """Looks between two launches."""
    global kept
    cdef double[:] part
    cdef double* pointer = NULL
    cdef double seen = 0
    cdef Py_ssize_t i
    double_up(a)
    if how == "index":
        seen = a[5]
        a[6], a[7] = a[7], seen
    elif how == "loop":
        for i in range(3):
            part = a[i:]
            part[4] += part[5]
    elif how == "iteration":
        for item in a:
            seen += item
    elif how == "pointer":
        pointer = &a[2]
        bump(pointer)
    elif how == "helper":
        seen = first(a)
    elif how == "python":
        seen = call(a)
    elif how == "global":
        kept = a[1:]
    elif how == "slice":
        a[:4] = a[4:8]
    elif how == "copy":
        seen = a.copy()[3]
    elif how == "expression":
        seen = a[1] + double_up(a)
    elif how == "team":
        with nogil, parallel():
            for i in prange(8):
                with gil:
                    a[i] += call(a)
    elif how == "finally":
        try:
            a[a.shape[0]] = 1
        except IndexError:
            double_up(a)
        finally:
            seen = a[1]
            a[2] = seen
    double_up(a)
    if how == "global":
        seen, kept = kept[0], None
    return seen + (pointer[0] if pointer else 0)


def shift(double[:] a, double[:] b, int by):
    """The views overlap unless `by` is half the length."""
    b[:] = 1
    b[:by] = a[:by]
    a[by:] = a[: a.shape[0] - by]
    double_up(a)
    double_up(b)


def returned(double[:] a):
    double_up(a)
    return a[1:]


def closure(double[:] a):
    double_up(a)
    return lambda index: a[index]


cdef class Field:
    cdef double[:] values

    def __init__(self, double[:] values):
        double_up(values)
        self.values = values

    cpdef step(self, double[:] other):
        double_up(other)

    def step_and_look(self, double[:] other):
        self.step(other)
        return self.values[0] + other[0]
