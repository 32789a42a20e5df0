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


# The thin layer: see docs/kernels.md. Buffers and kernels are opaque pointers.
include "_explicit.pxi"

cdef int count_devices() except -1 nogil
cdef const char* name_device(int index) except NULL nogil

cdef void* allocate_buffer(const char* device, Py_ssize_t size) except NULL nogil
cdef int write_buffer(
    void* buffer, Py_ssize_t offset, const void* source, Py_ssize_t size
) except -1 nogil
cdef int read_buffer(void* buffer, Py_ssize_t offset, void* out, Py_ssize_t size) except -1 nogil
cdef void free_buffer(void* buffer) noexcept nogil

# The source is CUDA for a CUDA device, and otherwise OpenCL C.
cdef void* build_kernel(const char* device, const char* source, const char* name) except NULL nogil
cdef void free_kernel(void* kernel) noexcept nogil

cdef int _launch_kernel(
    void* kernel, const void* arguments, int count, int axes, const Py_ssize_t* global_size,
    const Py_ssize_t* local_size
) except -1 nogil


cdef inline int launch_kernel(
    void* kernel, const KernelArgument* arguments, int count, int axes,
    const Py_ssize_t* global_size, const Py_ssize_t* local_size
) except -1 nogil:
    return _launch_kernel(kernel, arguments, count, axes, global_size, local_size)


cdef inline KernelArgument buffer_argument(void* buffer) noexcept nogil:
    return KernelArgument(_BUFFER_ARGUMENT, buffer, 0, 0)


cdef inline KernelArgument integer_argument(long long value) noexcept nogil:
    return KernelArgument(_INTEGER_ARGUMENT, NULL, value, 0)


cdef inline KernelArgument real_argument(double value) noexcept nogil:
    return KernelArgument(_REAL_ARGUMENT, NULL, 0, value)


cdef inline KernelArgument bytes_argument(const void* value, Py_ssize_t size) noexcept nogil:
    return KernelArgument(_BYTES_ARGUMENT, value, size, 0)


cdef inline KernelArgument local_argument(Py_ssize_t size) noexcept nogil:
    return KernelArgument(_LOCAL_ARGUMENT, NULL, size, 0)
