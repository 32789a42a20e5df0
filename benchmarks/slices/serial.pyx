# cyoffload: range_loops=True
"""Ten serial kernels of linear algebra and stencils, with plain `range` and default directives."""
from libc.math cimport sqrt


def gemm(double[:, ::1] c, double[:, ::1] a, double[:, ::1] b, double alpha, double beta):
    cdef Py_ssize_t i, j, k
    for i in range(c.shape[0]):
        for j in range(c.shape[1]):
            c[i, j] *= beta
        for k in range(a.shape[1]):
            for j in range(c.shape[1]):
                c[i, j] += alpha * a[i, k] * b[k, j]


def syrk(double[:, ::1] c, double[:, ::1] a, double alpha):
    cdef Py_ssize_t i, j, k
    for i in range(c.shape[0]):
        for j in range(i + 1):
            for k in range(a.shape[1]):
                c[i, j] += alpha * a[i, k] * a[j, k]


def atax(double[::1] y, double[:, ::1] a, double[::1] x):
    cdef Py_ssize_t i, j
    cdef double row
    for i in range(a.shape[0]):
        row = 0
        for j in range(a.shape[1]):
            row += a[i, j] * x[j]
        for j in range(a.shape[1]):
            y[j] += a[i, j] * row


def mvt(double[::1] u, double[::1] v, double[:, ::1] a, double[::1] x):
    cdef Py_ssize_t i, j, n = a.shape[0]
    for i in range(n):
        for j in range(n):
            u[i] += a[i, j] * x[j]
    for i in range(n):
        for j in range(n):
            v[i] += a[j, i] * x[j]


def covariance(double[:, ::1] out, double[:, ::1] data, double[::1] mean):
    cdef Py_ssize_t i, j, k, n = data.shape[0], m = data.shape[1]
    cdef double total
    for j in range(m):
        total = 0
        for i in range(n):
            total += data[i, j]
        mean[j] = total / n
    for i in range(n):
        for j in range(m):
            data[i, j] -= mean[j]
    for i in range(m):
        for j in range(m):
            total = 0
            for k in range(n):
                total += data[k, i] * data[k, j]
            out[i, j] = total / (n - 1)


def jacobi_2d(double[:, ::1] a, double[:, ::1] b, int steps):
    cdef int _step, i, j, n = <int>a.shape[0]
    for _step in range(steps):
        for i in range(1, n - 1):
            for j in range(1, n - 1):
                b[i, j] = 0.2 * (a[i, j] + a[i, j - 1] + a[i, j + 1] + a[i + 1, j] + a[i - 1, j])
        for i in range(1, n - 1):
            for j in range(1, n - 1):
                a[i, j] = 0.2 * (b[i, j] + b[i, j - 1] + b[i, j + 1] + b[i + 1, j] + b[i - 1, j])


def lu(double[:, ::1] a):
    cdef Py_ssize_t i, j, k, n = a.shape[0]
    cdef double pivot
    for k in range(n - 1):
        pivot = 1 / a[k, k]
        for i in range(k + 1, n):
            a[i, k] *= pivot
            for j in range(k + 1, n):
                a[i, j] -= a[i, k] * a[k, j]


def seidel_2d(double[:, ::1] a, int steps):
    cdef Py_ssize_t _step, i, j, n = a.shape[0]
    for _step in range(steps):
        for i in range(1, n - 1):
            for j in range(1, n - 1):
                a[i, j] = 0.25 * (a[i - 1, j] + a[i, j - 1] + a[i, j + 1] + a[i + 1, j])


def trisolv(double[::1] x, double[:, ::1] lower, double[::1] b):
    cdef Py_ssize_t i, j
    cdef double rest
    for i in range(x.shape[0]):
        rest = b[i]
        for j in range(i):
            rest -= lower[i, j] * x[j]
        x[i] = rest / lower[i, i]


def normalise(double[:, ::1] a):
    cdef Py_ssize_t i, j
    cdef double norm = 0
    for i in range(a.shape[0]):
        for j in range(a.shape[1]):
            norm += a[i, j] * a[i, j]
    norm = 1 / sqrt(norm)
    for i in reversed(range(a.shape[0])):
        for j in range(a.shape[1]):
            a[i, j] *= norm
