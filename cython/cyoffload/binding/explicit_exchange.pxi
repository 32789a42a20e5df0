# Device memory shared with other libraries: DLPack, `__cuda_array_interface__` and PyOpenCL.

from cpython.pycapsule cimport PyCapsule_GetPointer, PyCapsule_IsValid, PyCapsule_SetName
from cpython.ref cimport Py_INCREF, PyObject
from libc.stdint cimport uintptr_t


cdef extern from "Python.h" nogil:
    bint Py_IsInitialized()


cdef extern from "exchange/dlpack.hpp" namespace "cyoffload::exchange" nogil:
    cdef enum class Backend "cyoffload::device::Backend":
        Cuda
        OpenCL

    cdef cppclass Owner "std::shared_ptr<void>":
        void reset(void*, void (*)(void*) noexcept nogil) except +

    cdef cppclass Foreign:
        Backend backend
        void* memory
        int64_t memory_bytes
        void* stream
        Layout layout
        DType type
        Owner owner

    cdef cppclass Shares:
        Shares(Runtime&) except +
        View adopt(Foreign) except +raise_translated
        View joined(const View&) except +raise_translated
        void* share(const View&) except +raise_translated
        void* share(const View&, void* queue) except +raise_translated
        Member& card(int) except +raise_translated
        void* stream_of(Member&) except +raise_translated

    ctypedef struct Tensor:
        void* managed
        bint versioned

    cdef cppclass Traits:
        ItemType item
        bint writable, copied

    Tensor to_tensor(
        Shares&, const View&, int card, Traits, bint versioned
    ) except +raise_translated
    void release_tensor "cyoffload::exchange::release"(Tensor)
    Foreign from_tensor(Tensor, Traits&) except +raise_translated


cdef enum:
    DL_CPU = 1
    DL_CUDA = 2
    DL_CUDA_MANAGED = 13

cdef Shares* shares = new Shares(runtime())


cdef object in_a_known_form(data):
    """Another library's array as an Array, or on the host as NumPy's. All else is left as it is."""
    if isinstance(data, (Array, numpy().ndarray)):
        return data
    if hasattr(data, "__dlpack_device__"):
        kind, card = data.__dlpack_device__()
        if kind in (DL_CUDA, DL_CUDA_MANAGED):
            return from_dlpack(data, card)
        return numpy().asarray(data) if hasattr(data, "__array__") else numpy().from_dlpack(data)
    if isinstance(data, getattr(sys.modules.get("pyopencl.array"), "Array", ())):
        return from_pyopencl(data)
    interface = getattr(data, "__cuda_array_interface__", None)
    return data if interface is None else from_cuda_interface(data, interface)


cdef void drop_reference(void* owner) noexcept nogil:
    cdef Callback callback
    if Py_IsInitialized():
        with gil:
            Py_DECREF(<object><PyObject*>owner)
    callback.returned = True


cdef keep_alive(Foreign& foreign, owner):
    Py_INCREF(owner)
    foreign.owner.reset(<void*>owner, drop_reference)


cdef Array adopted(Foreign& foreign, dtype, bint writable):
    cdef View view
    foreign.type = type_of(dtype)
    if foreign.layout.size() == 0:  # It has no memory to share.
        device = "cuda" if foreign.backend == Backend.Cuda else "opencl"
        return empty(foreign.layout.shape, dtype, device)
    with nogil:
        view = shares.adopt(foreign)
    return array_over(view.storage, view.layout, dtype, writable)


cdef Layout layout_from(shape, strides, dtype) except *:
    cdef Layout layout = dense(extents_from(shape), dtype.itemsize)
    if strides is not None:
        layout.strides = extents_from(strides)
    if layout.strides.size() != layout.shape.size():
        raise ValueError(f"the strides {strides} do not suit the shape {shape}")
    return layout


cdef uintptr_t stream_on(Member* member) except? 0:
    with nogil:
        return <uintptr_t>shares.stream_of(member[0])


cdef Member* card_numbered(int number) except NULL:
    with nogil:
        return &shares.card(number)


cdef Array from_dlpack(data, card):
    cdef Tensor tensor
    cdef Traits traits
    cdef uintptr_t stream = stream_on(card_numbered(card))
    try:
        capsule = data.__dlpack__(stream=stream, max_version=(1, 0))
    except TypeError:
        capsule = data.__dlpack__(stream=stream)
    tensor.versioned = PyCapsule_IsValid(capsule, "dltensor_versioned")
    if tensor.versioned:
        tensor.managed = PyCapsule_GetPointer(capsule, "dltensor_versioned")
        PyCapsule_SetName(capsule, "used_dltensor_versioned")
    else:
        tensor.managed = PyCapsule_GetPointer(capsule, "dltensor")
        PyCapsule_SetName(capsule, "used_dltensor")
    cdef Foreign foreign = from_tensor(tensor, traits)
    foreign.stream = <void*>stream  # Managed memory is said to be on card 0, wherever it is.
    dtype = numpy().dtype(f"{chr(<char>traits.item.category)}{traits.item.bytes}")
    return adopted(foreign, dtype, traits.writable)


cdef void drop_unused_tensor(capsule) noexcept:
    cdef Tensor tensor
    tensor.versioned = PyCapsule_IsValid(capsule, "dltensor_versioned")
    cdef const char* name = capsule_name(tensor)
    if PyCapsule_IsValid(capsule, name):
        tensor.managed = PyCapsule_GetPointer(capsule, name)
        release_tensor(tensor)


cdef const char* capsule_name(Tensor tensor) noexcept:
    if tensor.versioned:
        return "dltensor_versioned"
    return "dltensor"


cdef tuple dlpack_device(Array array):
    """No consumer takes OpenCL's buffers, so they are offered the host's side."""
    kind, _, card = array.device.partition(":")
    return (<int>DL_CUDA, int(card)) if kind == "cuda" else (<int>DL_CPU, 0)


cdef Array copied_to_card(Array array, int number):
    cdef Member* member
    try:
        member = card_numbered(number)
    except DeviceError as error:
        raise BufferError(f"an Array cannot be exported to cuda:{number}: {error}") from None
    return moved(copied(array, array.dtype, "K"), member)


cdef object to_dlpack(Array array, stream, max_version, wanted, copy):
    cdef Traits traits
    cdef Tensor tensor
    own = dlpack_device(array)
    wanted = own if wanted is None else tuple(wanted)
    if wanted[0] not in (DL_CPU, DL_CUDA):
        raise BufferError(f"an Array cannot be exported to DLPack's device {wanted}")
    if wanted != own or (wanted[0] == DL_CPU and array.view.storage.get().shared()):
        if copy is not None and not copy:
            raise BufferError(f"an Array on {array.device} reaches that device only as a copy")
        copy = True
    if wanted[0] == DL_CPU:
        data = host_view(array, Use.Write if array.writable and not copy else Use.Read)
        options = {"max_version": max_version, "copy": copy} if max_version else {}
        return (data.copy("K") if copy and not options else data).__dlpack__(
            stream=stream, **options
        )
    # The stream needs nothing more: an Array's work has ended by the time that it is shared.
    if stream is not None and (PyNumber_AsSsize_t(stream, ValueError) < -1 or stream == 0):
        raise ValueError(f"DLPack allows no CUDA stream {stream}")
    if copy:
        array = copied_to_card(array, wanted[1])
    if not array.dtype.isnative:
        raise BufferError("DLPack has only the machine's byte order")
    traits.item, traits.writable, traits.copied = item_type(array.dtype), array.writable, bool(copy)
    cdef int card = wanted[1]
    cdef bint versioned = max_version is not None and max_version[0] >= 1
    with nogil:
        tensor = to_tensor(shares[0], array.view, card, traits, versioned)
    return PyCapsule_New(tensor.managed, capsule_name(tensor), drop_unused_tensor)


cdef Array from_cuda_interface(data, interface):
    cdef Foreign foreign
    if interface.get("mask") is not None:
        raise TypeError("an Array cannot share a masked array")
    if interface.get("stream") == 0:
        raise ValueError("__cuda_array_interface__ allows no stream 0")
    dtype = numpy().dtype(interface["typestr"])
    if dtype.kind == "V" and "descr" in interface:
        dtype = numpy().lib.format.descr_to_dtype(interface["descr"])
    address, read_only = interface["data"]
    foreign.memory = <void*><uintptr_t>(address or 0)
    foreign.stream = <void*><uintptr_t>(interface.get("stream") or 0)
    foreign.layout = layout_from(interface["shape"], interface.get("strides"), dtype)
    keep_alive(foreign, data)
    return adopted(foreign, dtype, not read_only)


cdef dict cuda_interface(Array array):
    cdef uintptr_t address = 0
    if dlpack_device(array)[0] != DL_CUDA:
        raise AttributeError("__cuda_array_interface__")
    if array.view.layout.size() > 0:
        with nogil:
            address = <uintptr_t>shares.share(array.view) + array.view.layout.offset
    in_c_order = is_c_contiguous(array.view.layout, array.view.type.itemsize)
    return {
        "version": 3,
        "shape": array.shape,
        "strides": None if in_c_order else array.strides,
        "typestr": array.dtype.str,
        "descr": array.dtype.descr,
        "data": (address, not array.writable),
        "stream": None,  # Work on a shared Array has ended when its call returns.
    }


def opencl_queue(device="opencl"):
    """The queue that cyoffload uses on an OpenCL device, as a `pyopencl.CommandQueue`."""
    return queue_on(member_named(device), device)


cdef object queue_on(Member* member, name):
    import pyopencl

    if not member or member.info().kind != b"opencl":
        raise DeviceError(f"{name} is not an OpenCL device")
    return pyopencl.CommandQueue.from_int_ptr(stream_on(member))


cdef Array from_pyopencl(data):
    import pyopencl

    cdef Foreign foreign
    foreign.backend = Backend.OpenCL
    foreign.layout = layout_from(data.shape, data.strides, data.dtype)
    if data.size == 0:
        return adopted(foreign, data.dtype, True)
    if not isinstance(data.base_data, pyopencl.MemoryObjectHolder):
        raise TypeError("an Array can share a PyOpenCL array in a buffer, but not one in SVM")
    data.finish()  # Its events may be of any queue.
    queue = data.queue or pyopencl.CommandQueue(data.context)
    # Only in their parent can two sub-buffers be seen to overlap.
    whole = data.base_data.associated_memobject or data.base_data
    foreign.layout.offset = data.offset + data.base_data.offset
    foreign.memory = <void*><uintptr_t>whole.int_ptr
    foreign.memory_bytes = whole.size
    foreign.stream = <void*><uintptr_t>queue.int_ptr
    keep_alive(foreign, data.base_data)
    return adopted(foreign, data.dtype, not data.base_data.flags & pyopencl.mem_flags.READ_ONLY)


cdef object to_pyopencl(Array array, queue):
    import pyopencl.array

    array.require_writable()
    if queue is None:
        queue = queue_on(array.home(), array.device)
    if not isinstance(queue, pyopencl.CommandQueue):
        raise TypeError(f"expected a pyopencl.CommandQueue, not {queue!r}")
    cdef void* handle = <void*><uintptr_t>queue.int_ptr
    with nogil:
        handle = shares.share(array.view, handle)
    buffer = pyopencl.Buffer.from_int_ptr(<uintptr_t>handle)
    return pyopencl.array.Array(
        queue, array.shape, array.dtype, strides=array.strides, data=buffer, offset=array.offset
    )
