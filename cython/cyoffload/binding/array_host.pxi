# An Array's items on the host: as a NumPy array, one at a time, and through the buffer protocol.

from cpython.buffer cimport (
    PyBUF_ANY_CONTIGUOUS,
    PyBUF_C_CONTIGUOUS,
    PyBUF_F_CONTIGUOUS,
    PyBUF_FORMAT,
    PyBUF_INDIRECT,
    PyBUF_ND,
    PyBUF_STRIDES,
    PyBUF_WRITABLE,
    PyBuffer_FillInfo,
    PyObject_GetBuffer,
)
from cpython.bytes cimport PyBytes_FromStringAndSize
from cpython.ref cimport Py_DECREF
from libc.string cimport memcpy

cdef dict FORMATS = {}  # Exports point into its values.


@cython.final
@cython.internal
cdef class HostBytes:
    """All of a storage's bytes. Those of one view are current while it lives."""

    cdef HostAccess* access
    cdef Storage* storage
    cdef bint writable

    def __getbuffer__(self, Py_buffer* buffer, int flags):
        if not self.storage:
            raise BufferError("only an Array makes these")
        PyBuffer_FillInfo(
            buffer, self, self.storage.host(), self.storage.all().end, not self.writable, flags
        )

    def __dealloc__(self):
        with nogil:
            del self.access


cdef HostBytes open_on_host(Array array, Use use):
    if use != Use.Read:
        array.require_writable()
    cdef HostBytes opened = HostBytes.__new__(HostBytes)
    cdef View* view = &array.view
    with nogil:
        opened.access = new HostAccess(view.storage, view.runs(True), use, view.type.itemsize)
    opened.storage = view.storage.get()
    opened.writable = use != Use.Read
    return opened


cdef object host_view(Array array, Use use):
    """A NumPy array of the same memory. `Overwrite` is only for a view with no gaps."""
    if array.view.layout.size() == 0:
        return numpy().empty(array.shape, array.dtype)
    return numpy().ndarray(
        array.shape, array.dtype, open_on_host(array, use), array.view.layout.offset, array.strides
    )


def _host_view(Array array not None, bint writable):
    return host_view(array, Use.Write if writable else Use.Read)


cdef object first_item(Array array):
    _opened = open_on_host(array, Use.Read)
    item = PyBytes_FromStringAndSize(array.view.data(), array.view.type.itemsize)
    return numpy().frombuffer(item, array.dtype)[0]


cdef set_first_item(Array array, value):
    """`value` is a NumPy array of one item of the same dtype."""
    cdef bytes item = value.tobytes()
    _opened = open_on_host(array, Use.Overwrite)
    memcpy(array.view.data(), <const char*>item, array.view.type.itemsize)


cdef object snapshot(Array array):
    copy = host_view(array, Use.Read).copy("K")
    copy.flags.writeable = False
    return copy


cdef bytes format_of(dtype):
    if dtype not in FORMATS:
        FORMATS.setdefault(dtype, memoryview(numpy().empty(2, dtype)).format.encode())
    return FORMATS[dtype]


cdef inline bint asks(int flags, int flag) noexcept:
    return flags & flag == flag


cdef check_contiguity(const View& view, int flags):
    cdef bint in_c = is_c_contiguous(view.layout, view.type.itemsize)
    cdef bint in_f = is_f_contiguous(view.layout, view.type.itemsize)
    # NumPy raises ValueError too, and callers of compiled functions may expect it.
    if not in_c and (asks(flags, PyBUF_C_CONTIGUOUS) or not asks(flags, PyBUF_STRIDES)):
        raise ValueError("the Array is not C-contiguous")
    if not in_f and asks(flags, PyBUF_F_CONTIGUOUS):
        raise ValueError("the Array is not Fortran-contiguous")
    if not (in_c or in_f) and asks(flags, PyBUF_ANY_CONTIGUOUS):
        raise ValueError("the Array is not contiguous")


cdef export_buffer(Array array, Py_buffer* buffer, int flags):
    cdef View* view = &array.view
    cdef View joined
    cdef View* exported = view
    cdef bint writable = asks(flags, PyBUF_WRITABLE), lent = Export.lending(<void*>array)
    if writable:
        array.require_writable()
    check_contiguity(array.view, flags)
    if view.layout.size() == 0:
        order = "F" if asks(flags, PyBUF_F_CONTIGUOUS) else "C"
        return export_instead(numpy().empty(array.shape, array.dtype, order), buffer, flags)
    if view.storage.get().shared():
        if not writable and not lent:
            return export_instead(snapshot(array), buffer, flags)
        with nogil:
            joined = shares.joined(array.view)
        exported = &joined
    elif asks(flags, PyBUF_INDIRECT):
        # NumPy and memoryview ask so, and write if they are let. Cython's const views do not.
        writable = array.writable
    buffer.format = NULL
    if asks(flags, PyBUF_FORMAT):
        format = format_of(array.dtype)
        buffer.format = format
    with nogil:
        buffer.internal = new Export(
            exported.storage, exported.runs(not lent), writable, view.type.itemsize, lent
        )
    buffer.obj = array
    buffer.buf = exported.data()
    buffer.len = view.bytes()
    buffer.itemsize = view.type.itemsize
    buffer.readonly = not writable
    buffer.ndim = view.layout.rank() if asks(flags, PyBUF_ND) else 1
    buffer.shape = <Py_ssize_t*>view.layout.shape.data() if asks(flags, PyBUF_ND) else NULL
    buffer.strides = <Py_ssize_t*>view.layout.strides.data() if asks(flags, PyBUF_STRIDES) else NULL
    buffer.suboffsets = NULL


cdef export_instead(other, Py_buffer* buffer, int flags):
    cdef Py_buffer taken
    PyObject_GetBuffer(other, &taken, flags)
    Py_DECREF(None)  # Cython put it there, with a reference that is about to be overwritten.
    buffer[0] = taken


cdef void release_buffer(Py_buffer* buffer) noexcept:
    cdef Export* export = <Export*>buffer.internal
    with nogil:
        del export
