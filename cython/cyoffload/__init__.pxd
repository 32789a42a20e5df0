# cython: language_level=3, preliminary_late_includes_cy28=True
"""What `cimport cyoffload` gives. See docs/pxd.md.

A module finds each `cdef` function below by its name when it is imported, so none is ever changed
or removed. No name here may repeat one of the Python package, which it would hide.
"""

# The C text, and the overloads of sum(x), min(x), max(x) and dot(x, y).
include "_reductions.pxi"


cdef extern from * nogil:
    enum:
        AUTO "CYOFFLOAD_PIN_AUTO"
        CPU "CYOFFLOAD_PIN_CPU"
        OPENCL "CYOFFLOAD_PIN_OPENCL"
        CUDA "CYOFFLOAD_PIN_CUDA"
        OFF "CYOFFLOAD_PIN_OFF"

    # Fused arguments would have to list each combination of types and layouts, and some layouts,
    # such as that of a matrix's column, have no spelling. So the runtime checks these views.
    int copy "cyoffload_copy"(...) except 113  # (source, out)
    int fill "cyoffload_fill"(...) except 113  # (out, value)
    int axpy "cyoffload_axpy"(...) except 113  # (alpha, x, y): y += alpha * x
    int matmul "cyoffload_matmul"(...) except 113  # (a, b, out)


# Pins this thread, and returns its previous pin.
cdef int pin(int device) except -1 nogil

cdef int _operate "cyoffload_operate"(void* request) except -1 nogil


cdef inline void* _imported() noexcept nogil:
    # Cython imports only the functions that it sees used, and it does not look into macros.
    return <void*>_operate
