from cython.parallel cimport prange
from libc.math cimport sqrt


def pairwise(const double[:, ::1] points, double[:, ::1] out):
    cdef Py_ssize_t i, j, axis, count = points.shape[0]
    cdef double gap, squared
    for i in prange(count, nogil=True):
        for j in range(count):
            squared = 0
            for axis in range(points.shape[1]):
                gap = points[i, axis] - points[j, axis]
                squared = squared + gap * gap
            out[i, j] = sqrt(squared)


def triangle(const double[:, ::1] points, double[:, ::1] out):
    """Pairwise distances, below the diagonal only."""
    cdef Py_ssize_t i, j, axis
    cdef double gap, squared
    for i in prange(points.shape[0], nogil=True, schedule="dynamic"):
        for j in range(i):
            squared = 0
            for axis in range(points.shape[1]):
                gap = points[i, axis] - points[j, axis]
                squared = squared + gap * gap
            out[i, j] = sqrt(squared)


def potential(const double[:, ::1] bodies, double softening, double[::1] out):
    """The gravitational potential at each of many equal masses."""
    cdef Py_ssize_t i, j, count = bodies.shape[0]
    cdef double dx, dy, dz, phi
    for i in prange(count, nogil=True):
        phi = 0
        for j in range(count):
            dx = bodies[j, 0] - bodies[i, 0]
            dy = bodies[j, 1] - bodies[i, 1]
            dz = bodies[j, 2] - bodies[i, 2]
            phi = phi - 1 / sqrt(dx * dx + dy * dy + dz * dz + softening)
        out[i] = phi


def matmul(const double[:, ::1] a, const double[:, ::1] b, double[:, ::1] out):
    cdef Py_ssize_t i, j, k
    cdef double total
    for i in prange(a.shape[0], nogil=True):
        for j in range(b.shape[1]):
            total = 0
            for k in range(a.shape[1]):
                total = total + a[i, k] * b[k, j]
            out[i, j] = total
