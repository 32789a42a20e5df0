# Built by stock Cython.

cimport cyoffload
from libc.stdint cimport int8_t, int64_t, uint16_t, uint64_t

import cyoffload

ctypedef fused real:
    float
    double
    int8_t
    uint16_t
    int
    int64_t
    uint64_t

ctypedef fused factor:
    float
    double
    double complex
    int

ctypedef struct pair:
    int first, second

AUTO, CPU, OPENCL, CUDA, OFF = (
    cyoffload.AUTO, cyoffload.CPU, cyoffload.OPENCL, cyoffload.CUDA, cyoffload.OFF
)


def update(str operation, real number, const real[:, :, :] x, real[:, :, :] y):
    if operation == "copy":
        cyoffload.copy(x, y)
    elif operation == "fill":
        cyoffload.fill(y, number)
    else:
        cyoffload.axpy(number, x, y)


def reduce(str operation, real model, const real[:, :, :] x):
    if operation == "sum":
        return cyoffload.sum(x)
    return cyoffload.min(x) if operation == "min" else cyoffload.max(x)


def dot(real model, const real[:] x, const real[:] y):
    return cyoffload.dot(x, y)


def matmul(factor model, const factor[:, :] a, const factor[:, :] b, factor[:, :] out):
    with nogil:
        cyoffload.matmul(a, b, out)


def pin(int device):
    with nogil:
        previous = cyoffload.pin(device)
    return previous


def traced_on_opencl(double[:] x):
    """The Python package and the .pxd share one name."""
    with cyoffload.trace() as trace:
        previous = cyoffload.pin(cyoffload.OPENCL)
        cyoffload.fill(x, 1)
        cyoffload.pin(previous)
    return trace


def misuse(str how, double[:] x, int[:] integers, const double[:] frozen):
    cdef double[:] nothing = None
    cdef pair[2] pairs
    cdef pair[:] records = pairs
    if how == "types":
        cyoffload.copy(integers, x)
    elif how == "ranks":
        cyoffload.axpy(1, x[None, :], x)
    elif how == "vectors":
        cyoffload.matmul(x, x, x)
    elif how == "fraction":
        cyoffload.fill(integers, 0.5)
    elif how == "read-only":
        cyoffload.fill(frozen, 0)
    elif how == "none":
        cyoffload.copy(nothing, x)
    elif how == "records":
        cyoffload.fill(records, 0)
