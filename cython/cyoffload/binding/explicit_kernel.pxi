# Kernels from text, for Python.

from cpython.buffer cimport PyBUF_RECORDS_RO, PyBuffer_Release, PyObject_CheckBuffer


cdef extern from "handwritten/kernel.hpp" namespace "cyoffload::handwritten" nogil:
    cdef enum class ArgumentKind "cyoffload::handwritten::Argument::Kind":
        Value
        Memory
        Local

    cdef cppclass Argument:
        ArgumentKind kind
        ItemType item
        char* host
        View view
        bint writable

    cdef cppclass Sizes "std::array<int64_t, 3>":
        int64_t& operator[](size_t)

    cdef cppclass Limits "cyoffload::device::Limits":
        int max_group_size, group_multiple, registers
        Sizes max_group_shape
        int64_t private_bytes, local_bytes, max_local_bytes

    cdef cppclass TextKernel "cyoffload::handwritten::Kernel":
        TextKernel(Recipes&, string, string, string, bint) except +raise_translated
        string language() except +
        Limits limits(const string&) except +raise_translated
        void launch(
            const string&, const vector[Argument]&, const vector[int64_t]&, const vector[int64_t]&
        ) except +raise_translated


@cython.final
cdef class LocalMemory:
    """A kernel's argument: that many bytes for each work-group. It stands for a `local` pointer in
    OpenCL C, and anywhere among the arguments for `extern __shared__` in CUDA."""

    cdef readonly Py_ssize_t nbytes

    def __init__(self, nbytes):
        self.nbytes = PyNumber_AsSsize_t(nbytes, ValueError)

    def __repr__(self):
        return f"LocalMemory({self.nbytes})"


@cython.final
cdef class Kernel:
    """A kernel in OpenCL C or CUDA, compiled for each device at its first use there.

    Without `contract`, multiplications and additions are not fused, so that they round as NumPy's.
    """

    cdef TextKernel* kernel
    cdef readonly str source, name
    cdef readonly bint contract

    def __cinit__(self, str source not None, str name not None, str language not None="opencl",
                  bint contract=True):
        self.kernel = new TextKernel(
            recipes[0], encoded(source), encoded(name), encoded(language), contract
        )
        self.source, self.name, self.contract = source, name, contract

    def __dealloc__(self):
        with nogil:
            del self.kernel

    @property
    def language(self):
        return decoded(self.kernel.language())

    def __call__(self, *arguments, global_size=None, local_size=None, device=None):
        """Runs `global_size` threads, by default one for each item of the first array."""
        cdef vector[Argument] described = vector[Argument](len(arguments))
        cdef vector[int64_t] threads, group
        cdef string name = device_name(device)
        kept = [describe(argument, described[k]) for k, argument in enumerate(arguments)]
        threads = one_for_each_item(described) if global_size is None else extents_from(global_size)
        if local_size is not None:
            group = extents_from(local_size)
        with nogil:
            self.kernel.launch(name, described, threads, group)
        del kept

    def limits(self, device=None):
        """Compiles it for the device, and tells what it uses and allows there."""
        from cyoffload._devices import KernelLimits

        cdef string name = device_name(device)
        cdef Limits limits
        with nogil:
            limits = self.kernel.limits(name)
        return KernelLimits(
            registers=limits.registers or None,
            private_bytes=limits.private_bytes,
            local_bytes=limits.local_bytes,
            max_local_bytes=limits.max_local_bytes,
            max_group_size=limits.max_group_size,
            max_group_shape=tuple([limits.max_group_shape[axis] for axis in range(3)]),
            group_multiple=limits.group_multiple,
        )

    def __repr__(self):
        return f"<{self.language} Kernel {self.name}>"

    def __reduce__(self):
        return Kernel, (self.source, self.name, self.language, self.contract)


cdef vector[int64_t] one_for_each_item(vector[Argument]& arguments) except *:
    for k in range(arguments.size()):
        if arguments[k].kind == ArgumentKind.Memory:
            return vector[int64_t](1, arguments[k].view.layout.size())
    raise TypeError("a kernel that takes no array needs a global_size")


cdef object describe(given, Argument& argument):
    """Returns what must stay alive until the launch is over."""
    if isinstance(given, Array):
        argument.kind = ArgumentKind.Memory
        argument.view = (<Array>given).view
        argument.item = item_type((<Array>given).dtype)
        argument.writable = (<Array>given).writable
        return given
    if isinstance(given, LocalMemory):
        argument.kind = ArgumentKind.Local
        argument.item.bytes = (<LocalMemory>given).nbytes
        return given
    if isinstance(given, (int, float)) or isinstance(given, numpy().generic) or is_c_struct(given):
        return describe_value(given, argument)
    given = in_a_known_form(given)
    if isinstance(given, Array):
        return describe(given, argument)
    if not isinstance(given, numpy().ndarray):
        if not PyObject_CheckBuffer(given):
            return describe_value(given, argument)
        given = numpy().asarray(memoryview(given) if isinstance(given, bytes) else given)
    describe_host_array(given, argument)
    return given


cdef object describe_host_array(given, Argument& argument):
    cdef Py_buffer buffer
    argument.kind = ArgumentKind.Memory
    argument.item = item_type(given.dtype)
    argument.view.type = type_of(given.dtype)
    PyObject_GetBuffer(given, &buffer, PyBUF_RECORDS_RO & ~PyBUF_FORMAT)
    argument.host = <char*>buffer.buf
    argument.writable = not buffer.readonly
    argument.view.layout.shape.assign(buffer.shape, buffer.shape + buffer.ndim)
    argument.view.layout.strides.assign(buffer.strides, buffer.strides + buffer.ndim)
    PyBuffer_Release(&buffer)


cdef bytes describe_value(given, Argument& argument):
    cdef bytes value
    cdef double real
    cdef int64_t integer
    if isinstance(given, float):
        real = given
        argument.item.category = Category.Float
        value = (<char*>&real)[:sizeof(real)]
    elif type(given) is int and -(2**31) <= given < 2**31:
        integer = given
        argument.item.category = Category.Signed
        value = (<char*>&integer)[:sizeof(integer)]
    else:
        item = numpy_scalar(given)
        argument.item = item_type(item.dtype)
        value = item.tobytes()
    argument.item.bytes = len(value)
    argument.host = value
    return value


cdef bint is_c_struct(given) except -1:
    ctypes = sys.modules.get("ctypes")
    return ctypes is not None and isinstance(given, (ctypes.Structure, ctypes.Union))


cdef object numpy_scalar(given):
    np = numpy()
    if isinstance(given, (np.number, np.bool_, np.void)):
        return given
    import numbers

    if is_c_struct(given):
        return np.void(bytes(given))
    if isinstance(given, numbers.Integral):
        return np.int64(int(given)) if given < 2**63 else np.uint64(int(given))
    if isinstance(given, numbers.Complex):
        return np.float64(given) if isinstance(given, numbers.Real) else np.complex128(given)
    raise TypeError(
        f"a kernel takes arrays, numbers, structs and LocalMemory, not {type(given).__name__}"
    )
