cimport cyoffload

ctypedef struct Range:
    int first
    int step


def device_names():
    return [cyoffload.name_device(i).decode() for i in range(cyoffload.count_devices())]


def accumulate(const char* device, const char* source, double[::1] data, double scale, int count=4,
               Py_ssize_t offset=0):
    """Launches `add` twice, with no GIL."""
    cdef Py_ssize_t size = data.shape[0]
    cdef Py_ssize_t size_bytes = size * sizeof(double)
    cdef Range terms = Range(5, 2)
    cdef cyoffload.KernelArgument arguments[4]
    cdef void* kernel = NULL
    cdef void* buffer = NULL
    cdef int turn
    with nogil:
        try:
            kernel = cyoffload.build_kernel(device, source, "add")
            buffer = cyoffload.allocate_buffer(device, size_bytes)
            cyoffload.write_buffer(buffer, offset, &data[0], size_bytes)
            arguments[0] = cyoffload.buffer_argument(buffer)
            arguments[1] = cyoffload.real_argument(scale)
            arguments[2] = cyoffload.bytes_argument(&terms, sizeof(terms))
            for turn in range(2):
                arguments[3] = cyoffload.integer_argument(turn)
                cyoffload.launch_kernel(kernel, arguments, count, 1, &size, NULL)
            cyoffload.read_buffer(buffer, sizeof(double), &data[1], size_bytes - sizeof(double))
        finally:
            cyoffload.free_buffer(buffer)
            cyoffload.free_kernel(kernel)
