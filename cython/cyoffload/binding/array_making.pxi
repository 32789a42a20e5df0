# Making Arrays, and their types and shapes.

from cpython.number cimport PyIndex_Check, PyNumber_AsSsize_t
from libcpp.utility cimport move

cdef enum:
    MOST_AXES = 64  # As in NumPy and the buffer protocol.

# Built modules import the runtime, and most need neither of these.
cdef object _numpy = None, _through_numpy = None
cdef dict ELEMENTS = {}
cdef object INTERNAL = object()


cdef object numpy():
    if _numpy is None:
        import_numpy()
    return _numpy


cdef object through_numpy():
    numpy()
    return _through_numpy


cdef import_numpy():
    global _numpy, _through_numpy
    from cyoffload import _array_numpy

    ELEMENTS.update((dtype, number) for number, dtype in enumerate(_array_numpy.ELEMENTS))
    _through_numpy = _array_numpy
    _numpy = _array_numpy.np


cdef DType type_of(dtype) except *:
    cdef DType described
    described.element = <Element><int>ELEMENTS.get(dtype, <int>Element.Opaque)
    described.itemsize = dtype.itemsize
    if described.element == Element.Opaque and (
        dtype.hasobject or dtype.subdtype or described.itemsize == 0
    ):
        raise TypeError(f"an Array's items are plain data of one size, which {dtype!r} is not")
    return described


cdef vector[int64_t] extents_from(given) except *:
    """Of one integer, or of a sequence."""
    cdef vector[int64_t] extents
    for extent in given if hasattr(given, "__len__") else (given,):
        if extents.size() == MOST_AXES:
            raise ValueError(f"an Array has at most {<int>MOST_AXES} axes")
        extents.push_back(PyNumber_AsSsize_t(extent, ValueError))
    return extents


cdef string device_name(device) except *:
    name = "auto" if device is None else getattr(device, "name", device)
    if not isinstance(name, str):
        hint = "; name a type with dtype=, or use astype" if isinstance(device, type) else ""
        raise TypeError(f"expected a device or its name, such as 'cuda', not {device!r}{hint}")
    return encoded(name)


cdef Member* member_named(device) except? NULL:
    """NULL for the host. None means the device of the pin in force."""
    cdef string name = device_name(device)
    cdef Member* member
    with nogil:
        member = find_member(runtime(), name)
    return member


cdef Array array_over(shared_ptr[Storage] storage, Layout layout, dtype, bint writable):
    numpy()
    cdef Array array = Array.__new__(Array, INTERNAL)
    array.view.type = type_of(dtype)
    array.view.storage = storage
    array.view.layout = move(layout)
    array.dtype = dtype
    array.writable = writable
    return array


cdef Array view_of(Array base, Layout& layout):
    """Takes the layout's contents."""
    cdef Array array = Array.__new__(Array, INTERNAL)
    array.view.type = base.view.type
    array.view.storage = base.view.storage
    array.view.layout = move(layout)
    array.dtype = base.dtype
    array.writable = base.writable
    return array


cdef Array new_array(Layout& layout, dtype, DType described, bint zeroed=False):
    """On the host, until something writes it elsewhere. Takes the layout's contents."""
    cdef Array array = Array.__new__(Array, INTERNAL)
    array.view = make_view(runtime(), move(layout), described, zeroed)
    array.dtype = dtype
    array.writable = True
    return array


cdef Array new_like(const Layout& model, dtype, str order, bint zeroed=False):
    cdef DType described = type_of(dtype)
    cdef Layout ordered = model
    if order not in ("C", "F", "K"):
        raise ValueError(f"order must be 'C', 'F' or 'K', not {order!r}")
    if order != "K":
        for axis in range(model.rank()):
            ordered.strides[axis] = axis if order == "F" else 0
    ordered = dense_like(ordered, described.itemsize)
    return new_array(ordered, dtype, described, zeroed)


cdef Array moved(Array array, Member* member):
    try:
        with nogil:
            array.view.storage.get().move_to(member)
    except MemoryError as error:
        raise MemoryError(f"cannot move {array.nbytes:,} bytes to that device: {error}") from None
    return array


cdef Array moved_beside(Array fresh, Array other):
    """Or left on the host, as an operation's result is when the device is full or out of reach."""
    try:
        return moved(fresh, other.home())
    except (DeviceError, MemoryError):
        return fresh


cdef Array blank(shape, dtype, device, order, bint zeroed):
    cdef Member* member = member_named(device)
    cdef Layout model = dense(extents_from(shape), 1)
    return moved(new_like(model, numpy().dtype(dtype), order, zeroed), member)


def empty(shape, dtype=float, device=None, *, order="C"):
    """A new Array whose items are not set. With no device, it is made where the pin in force
    says, or else on the host."""
    return blank(shape, dtype, device, order, False)


def zeros(shape, dtype=float, device=None, *, order="C"):
    """As `empty`, but filled with zeros."""
    return blank(shape, dtype, device, order, True)


def _blank_like(Array model not None, dtype, bint zeroed):
    return moved_beside(new_like(model.view.layout, dtype, "K", zeroed), model)


cdef Array copy_of_host_data(data):
    """On the host, and laid out like the NumPy array."""
    cdef Layout model
    model.shape = data.shape
    model.strides = data.strides
    cdef Array array = new_like(model, data.dtype, "K")
    host_view(array, Use.Overwrite)[...] = data
    return array


def asarray(data, device=None, *, dtype=None):
    """An Array of the data. Host data is copied. An Array is returned as it is, and another
    library's device memory shared, unless another device or dtype calls for a copy."""
    cdef Array array
    cdef Member* member
    data = in_a_known_form(data)
    if not isinstance(data, Array):
        member = member_named(device)
        return moved(copy_of_host_data(numpy().asarray(data, dtype)), member)
    array = data if dtype is None else data.astype(dtype, copy=False)
    member = array.home() if device is None else member_named(device)
    if member == array.home():
        return array
    return moved(copy_of_host_data(host_view(array, Use.Read)) if array is data else array, member)
