# cython: boundscheck=False, wraparound=False, cdivision=True
"""What shipped packages put in their loops."""

cimport cython
cimport numpy as cnp
cimport openmp
from cython.parallel cimport parallel, prange, threadid
from inline_helpers cimport smooth_step
from libc.stdint cimport int64_t, uint64_t
from libc.stdlib cimport calloc, free, malloc, rand
from libc.string cimport memcpy, memmove, memset

cnp.import_array()

cdef extern from "<complex.h>" nogil:
    double complex cexp(double complex)
    double complex clog(double complex)
    double complex csqrt(double complex)

cdef extern from *:
    """
    typedef long long misdeclared_t;
    """
    ctypedef int misdeclared_t

cdef struct Vector:
    double x
    double y

cdef enum:
    WIDTH = 4

cdef double gain = 1.5
cdef double[3] taps = [0.25, 0.5, 0.25]


def fused_buffers(cnp.ndarray[cython.floating, ndim=2] a, cnp.ndarray[cnp.intp_t, mode="c"] out):
    cdef Py_ssize_t i, j
    for i in prange(a.shape[0], nogil=True):
        for j in range(a.shape[1]):
            out[i] += <cnp.intp_t>(a[i, j] * 1000) << 33


def globals_and_pxd(double[:] x, double[:] out, double new_gain):
    global gain
    cdef Py_ssize_t i, k
    gain = new_gain
    for i in prange(x.shape[0] - WIDTH, nogil=True):
        for k in range(3):
            out[i] += gain * taps[k] * smooth_step(x[i + k])


cdef double dot(const double[:] a, const double[:] b) noexcept nogil:
    cdef Py_ssize_t k
    cdef double total = 0
    for k in range(min(len(a), b.shape[0])):
        total += a[k] * b[k]
    return total


cdef double tails(double[:, :] a, Py_ssize_t row) noexcept nogil:
    cdef double[:] whole = a[row]
    return dot(whole[1:], whole[::-2]) + dot(whole[-3:100], a[:, 0])


def slices(double[:, :] a, double[:] out):
    cdef Py_ssize_t i
    for i in prange(a.shape[0], nogil=True):
        out[i] = dot(a[i], a[i, :]) + tails(a, i)


cdef void extremes(const double* p, int n, double* low, double* high) noexcept nogil:
    cdef const double* end = p + n
    low[0] = high[0] = p[0]
    while p < end:
        low[0], high[0] = min(low[0], p[0]), max(high[0], p[0])
        p += 1


cdef double spread(const double* p, int n) noexcept nogil:
    cdef double low, high
    cdef uint64_t pattern
    extremes(p, n, &low, &high)
    memcpy(&pattern, &high, sizeof(double))
    return high - low + (pattern & 7)


def pointers(double[:, ::1] a, double[:, ::1] b, double[::1] out):
    cdef Py_ssize_t i
    cdef double* row
    for i in prange(a.shape[0], nogil=True):
        row = &a[i, 0] if i % 3 else &b[i, 1]
        out[i] = spread(row, 4) + row[1]


cdef void scale(double* out, const double* x, const double* bias, int n) noexcept nogil:
    cdef int i
    for i in prange(n):
        out[2 * i] = 2 * x[i] + (bias[i] if bias != NULL else 0)


def pointer_parameters(cnp.ndarray out, double[::1] x, bint biased):
    scale(<double*>out.data, &x[0], &x[0] if biased else NULL, x.shape[0])


cdef double sorted_middle(const double* row, int n) noexcept nogil:
    cdef double[8] small
    cdef double[2] ends = [row[0], row[n - 1]]
    cdef int j, k
    cdef int* counts = <int*>calloc(n, sizeof(int))
    try:
        memcpy(small, row, n * sizeof(double))
        for j in range(n):
            for k in range(n - 1 - j):
                if small[k] > small[k + 1]:
                    small[k], small[k + 1] = small[k + 1], small[k]
                    counts[k] += 1
        return small[n // 2] + counts[1] * ends[n % 2]
    finally:
        free(counts)


def local_memory(double[:, ::1] a, double[:, ::1] out):
    cdef Py_ssize_t i
    for i in prange(a.shape[0], nogil=True):
        memset(&out[i, 0], 0, out.shape[1] * sizeof(double))
        out[i, 1] = sorted_middle(&a[i, 0], a.shape[1])


def whole_slices(double[:, ::1] a, double[:, :] b):
    cdef Py_ssize_t i
    cdef double first
    for i in prange(a.shape[0], nogil=True):
        a[i, 1:] = b[i, :]
        memmove(&a[i, 1], &a[i, 0], 3 * sizeof(double))
        b[i, ::2] = (first := a[i, 0]) * first


def thread_scratch(double[:, :] a, double[:] out):
    cdef Py_ssize_t i, k, n = a.shape[1]
    cdef double* scratch
    with nogil, parallel(num_threads=2):
        scratch = <double*>malloc(n * sizeof(double))
        for i in prange(a.shape[0]):
            for k in range(n):
                scratch[k] = a[i, k] * k
            for k in range(n):
                out[i] += scratch[n - 1 - k] * a[i, k]
        free(scratch)


def shared_scratch(double[:, :] a, double[:] out):
    cdef Py_ssize_t i, k
    cdef double[3] d
    for i in prange(a.shape[0], nogil=True):
        for k in range(3):
            d[k] = a[i, k] - 1
        out[i] = d[0] * d[1] + d[2]


cdef double fibonacci(double first, int steps) noexcept nogil:
    cdef double[2] even, odd
    cdef double* now = even
    cdef double* later = odd
    now[0], now[1] = first, 1
    for _ in range(steps):
        later[0], later[1] = now[0] + now[1], now[0]
        now, later = later, now
    return now[0]


def swapped_buffers(double[:, :] a, double[:] out):
    cdef Py_ssize_t i
    cdef double[WIDTH] memory
    cdef double* rows[1]
    rows[0] = memory
    for i in prange(a.shape[0], nogil=True):
        rows[threadid()][0] = a[i, 0]
        out[i] = fibonacci(rows[threadid()][0], i % 5)


def misdeclared(int64_t[:] out):
    cdef Py_ssize_t i
    cdef misdeclared_t factor = 1 << 30
    for i in prange(out.shape[0], nogil=True):
        out[i] = factor * factor


def thread_rows(int[:] bins, int64_t[:, :] rows):
    cdef Py_ssize_t i
    for i in prange(bins.shape[0], nogil=True):
        rows[threadid(), bins[i]] += 1


def scatter(int[:] bins, int64_t[:] counts, double[::1] sums):
    cdef Py_ssize_t i
    cdef double* p = &sums[0]
    cdef openmp.omp_lock_t lock
    openmp.omp_init_lock(&lock)
    for i in prange(bins.shape[0], nogil=True):
        counts[bins[i]] = counts[bins[i]] + 1
        openmp.omp_set_lock(&lock)
        p[bins[i]] += i
        openmp.omp_unset_lock(&lock)
    openmp.omp_destroy_lock(&lock)


def running_extremes(double[:] x, double start):
    cdef Py_ssize_t i
    cdef Vector best = Vector(start, start)  # Before 3.2, Cython would reset a plain variable.
    for i in prange(x.shape[0], nogil=True):
        if x[i] > best.x:
            best.x = x[i]
        best.y = min(best.y, x[i])
    return best.x, best.y


def prefix_sum(int64_t[:] a):
    cdef Py_ssize_t i
    for i in prange(1, a.shape[0], nogil=True):
        a[i] += a[i - 1]


def shifted_copy(double[:] source, double[:] target):
    cdef Py_ssize_t i
    for i in prange(source.shape[0], nogil=True):
        target[i] = source[i] + 1


def nested(double[:, :] a, int rounds):
    cdef Py_ssize_t i, j, turn
    with nogil, parallel():
        for turn in range(rounds):
            for i in prange(a.shape[0]):
                for j in prange(a.shape[1] - 1, -1, -2):
                    a[i, j] = a[i, j] * 2 + turn


def opaque(int[:] out):
    cdef Py_ssize_t i
    for i in prange(out.shape[0], nogil=True):
        out[i] = i + (rand() < 0)


cdef struct Particle:
    Vector at
    signed char kind
    float mass

cdef struct Settings:
    int count
    double* weights


cdef Vector turned(Vector v, const Settings* settings) noexcept nogil:
    v.x, v.y = -v.y * settings.weights[1], v.x + settings.count
    return v


cdef (double, int) split(Particle* particle) noexcept nogil:
    return particle.mass / 2, particle.kind


def structs(particles, double[::1] weights):
    cdef Particle[:] view = particles
    cdef Settings settings = Settings(count=3, weights=&weights[0])
    cdef Py_ssize_t i
    cdef double half
    cdef int kind
    for i in prange(view.shape[0], nogil=True):
        view[i].at = turned(view[i].at, &settings)
        half, kind = split(&view[i])
        view[i].mass += half * kind


def complex_arithmetic(double complex[:] a, double complex[:] b, double complex[:, :] out):
    cdef Py_ssize_t i
    cdef float complex single
    for i in prange(a.shape[0], nogil=True):
        single = <float complex>a[i]
        out[i, 0] = a[i] * b[i]
        out[i, 1] = a[i] / b[i]
        out[i, 2] = -a[i].conjugate() + 1j * b[i].real - 2
        out[i, 3] = single / <float complex>b[i]
        out[i, 4] += a[i]
        out[i, 5].imag = single.real + (a[i] == b[i])


def complex_functions(double complex[:] z, double complex[:, :] out):
    cdef Py_ssize_t i
    cdef double complex total = 1
    for i in prange(z.shape[0], nogil=True):
        out[i, 0] = cexp(z[i])
        out[i, 1] = clog(z[i])
        out[i, 2] = csqrt(z[i])
        out[i, 3].real = abs(z[i])
        total += i + 2j
    return total


ctypedef double (*Transform)(double) noexcept nogil


cdef double twice(double x) noexcept nogil:
    return 2 * x


cdef double squared(double x) noexcept nogil:
    return x * x


def function_pointer(double[:] x, bint squares):
    cdef Transform transform = squared if squares else twice
    cdef Py_ssize_t i
    for i in prange(x.shape[0], nogil=True):
        x[i] = transform(x[i])


cdef class Model:
    cdef double[:] values
    cdef double rate
    cdef int64_t visits

    @cython.final
    cdef double decay(self, double x) noexcept nogil:
        return x * self.rate

    cdef double offset(self) noexcept nogil:
        return 1

    cdef step(self):
        cdef Py_ssize_t i
        for i in prange(self.values.shape[0], nogil=True):
            self.values[i] = self.decay(self.values[i]) + self.offset()
            self.visits += 1


cdef class Shifted(Model):
    cdef double offset(self) noexcept nogil:
        return 7


def attributes(double[:] values, bint replaced):
    cdef Model model = Shifted() if replaced else Model()
    model.values, model.rate = values, 0.75
    model.step()
    return None if replaced else model.visits


def aliased_variable(int64_t[:] out):
    cdef Py_ssize_t i
    cdef int64_t count = 0
    cdef int64_t* alias = &count
    for i in prange(out.shape[0], nogil=True):
        alias[0] += 1
        out[i] = count


def closure(double[:] x):
    cdef Py_ssize_t i
    cdef double total = 0, factor = 2

    def result():
        return total, factor

    for i in prange(x.shape[0], nogil=True):
        total += x[i] * factor
    return result()
