# The thin layer of __init__.pxd. A buffer is a `View*`, and a kernel a `BoundKernel*`.

from libcpp.memory cimport unique_ptr

include "../_explicit.pxi"


cdef extern from "handwritten/bytes.hpp" namespace "cyoffload::handwritten" nogil:
    View allocate_bytes(Runtime&, Member*, int64_t) except +raise_translated
    void write_bytes(Runtime&, const View&, int64_t, const char*, int64_t) except +raise_translated
    void read_bytes(Runtime&, const View&, int64_t, char*, int64_t) except +raise_translated


cdef cppclass BoundKernel:
    unique_ptr[TextKernel] kernel
    string device


cdef list device_names = None  # Callers keep pointers into its items.


cdef list listed_devices():
    global device_names
    if device_names is None:
        names = [fields[0].encode() for fields in survey()[0]]
        device_names = device_names or names  # Another thread may have come first.
    return device_names


cdef api int count_devices() except -1 nogil:
    with gil:
        return len(listed_devices())


cdef api const char* name_device(int index) except NULL nogil:
    with gil:
        if not 0 <= index < len(listed_devices()):
            raise IndexError(f"there is no device {index}: there are {len(device_names)}")
        return <bytes>device_names[index]


cdef int require(const void* pointer, const char* what) except -1 nogil:
    if pointer == NULL:
        with gil:
            raise ValueError(f"the {what.decode()} is NULL")
    return 0


cdef api void* allocate_buffer(const char* device, Py_ssize_t size) except NULL nogil:
    require(device, "device's name")
    cdef View made = allocate_bytes(runtime(), find_member(runtime(), string(device)), size)
    cdef View* buffer = new View()
    buffer[0] = made
    return buffer


cdef api int write_buffer(
    void* buffer, Py_ssize_t offset, const void* source, Py_ssize_t size
) except -1 nogil:
    require(buffer, "buffer")
    write_bytes(runtime(), (<View*>buffer)[0], offset, <const char*>source, size)
    return 0


cdef api int read_buffer(
    void* buffer, Py_ssize_t offset, void* out, Py_ssize_t size
) except -1 nogil:
    require(buffer, "buffer")
    read_bytes(runtime(), (<View*>buffer)[0], offset, <char*>out, size)
    return 0


cdef api void free_buffer(void* buffer) noexcept nogil:
    cdef View* view = <View*>buffer
    del view


cdef api void* build_kernel(
    const char* device, const char* source, const char* name
) except NULL nogil:
    require(device, "device's name")
    require(source, "source")
    require(name, "kernel's name")
    cdef Member* member = find_member(runtime(), string(device))
    cdef string place = member.info().name if member else string(b"cpu")
    cdef string language = member.info().kind if member else string(b"opencl")
    cdef unique_ptr[TextKernel] kernel
    kernel.reset(new TextKernel(recipes[0], string(source), string(name), language, True))
    kernel.get().limits(place)
    cdef BoundKernel* bound = new BoundKernel()
    bound.kernel.swap(kernel)
    bound.device.swap(place)
    return bound


cdef int convert_argument(const KernelArgument* given, Argument* argument) except -1 nogil:
    argument.item.bytes = given.integer
    if given.kind == _BUFFER_ARGUMENT:
        require(given.pointer, "buffer")
        argument.kind = ArgumentKind.Memory
        argument.view = (<View*>given.pointer)[0]
        argument.writable = True
    elif given.kind == _INTEGER_ARGUMENT:
        argument.item.category = Category.Signed
        argument.item.bytes = sizeof(given.integer)
        argument.host = <char*>&given.integer
    elif given.kind == _REAL_ARGUMENT:
        argument.item.category = Category.Float
        argument.item.bytes = sizeof(given.real)
        argument.host = <char*>&given.real
    elif given.kind == _BYTES_ARGUMENT:
        require(given.pointer, "value")
        argument.host = <char*>given.pointer
    else:
        argument.kind = ArgumentKind.Local
    return 0


cdef api int _launch_kernel(
    void* kernel, const void* arguments, int count, int axes, const Py_ssize_t* global_size,
    const Py_ssize_t* local_size
) except -1 nogil:
    require(kernel, "kernel")
    require(global_size, "global size")
    if count < 0 or not 1 <= axes <= 3:
        with gil:
            raise ValueError(f"cannot launch with {count} arguments along {axes} axes")
    cdef BoundKernel* bound = <BoundKernel*>kernel
    cdef vector[Argument] converted = vector[Argument](count)
    cdef vector[int64_t] threads, group
    cdef int k
    for k in range(count):
        convert_argument(<const KernelArgument*>arguments + k, &converted[k])
    threads.assign(global_size, global_size + axes)
    if local_size:
        group.assign(local_size, local_size + axes)
    bound.kernel.get().launch(bound.device, converted, threads, group)
    return 0


cdef api void free_kernel(void* kernel) noexcept nogil:
    cdef BoundKernel* bound = <BoundKernel*>kernel
    del bound
