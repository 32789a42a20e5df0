# The binding of `Array`.

cimport cython

include "errors.pxi"
include "array_runtime.pxi"

# In the order of Python's codes for them.
cdef tuple COMPARISONS = ("less", "less_equal", "equal", "not_equal", "greater", "greater_equal")


@cython.final
@cython.no_gc
cdef class Array:
    """An n-dimensional array that lives on the host or on a device, and is never stale.

    `asarray`, `empty` and `zeros` make them. Methods named like NumPy's do what those do.
    """

    cdef View view
    cdef readonly object dtype
    cdef readonly bint writable
    cdef object __weakref__

    def __cinit__(self, key=None, *_, **__):
        if key is not INTERNAL:
            raise TypeError("make an Array with cyoffload.asarray, empty or zeros")

    cdef Member* home(self) noexcept:
        return self.view.storage.get().device()

    cdef require_writable(self):
        if not self.writable:
            raise ValueError("the Array is read-only")

    @property
    def shape(self):
        return tuple(self.view.layout.shape)

    @property
    def strides(self):
        """In bytes."""
        return tuple(self.view.layout.strides)

    @property
    def offset(self):
        """Of item 0, in bytes, in the memory that this view shares with others."""
        return self.view.layout.offset

    @property
    def ndim(self):
        return self.view.layout.rank()

    @property
    def size(self):
        return self.view.layout.size()

    @property
    def itemsize(self):
        return self.view.type.itemsize

    @property
    def nbytes(self):
        return self.view.bytes()

    @property
    def device(self):
        """The name of the device where it lives."""
        cdef Member* member = self.home()
        return decoded(member.info().name) if member else "cpu"

    @property
    def bytes_to_device(self):
        """All that has been uploaded so far, for any view of its memory."""
        return self.view.storage.get().bytes_to_device()

    @property
    def bytes_to_host(self):
        """All that has been downloaded so far, for any view of its memory."""
        return self.view.storage.get().bytes_to_host()

    def to(self, device):
        """Moves it there, with every view of its memory, and returns it."""
        return moved(self, member_named(device))

    def pin(self, device):
        """As `to`, and launches that use it run there until it is pinned to None or "auto"."""
        cdef string name = device_name(device)
        with nogil:
            pin_storage(runtime(), self.view.storage.get()[0], name)
        return self

    def __len__(self):
        if self.view.layout.rank() == 0:
            raise TypeError("an Array without axes has no length")
        return self.view.layout.shape[0]

    def __iter__(self):
        return map(self.__getitem__, range(len(self)))

    def __contains__(self, value):
        return bool(numpy().any(self == value))

    def __getitem__(self, key):
        return get_items(self, key)

    def __setitem__(self, key, value):
        set_items(self, key, value)

    @property
    def T(self):
        return self.transpose()

    def transpose(self, *axes):
        cdef Layout layout
        given = axes[0] if len(axes) == 1 else axes or None
        if given is None:
            given = range(self.view.layout.rank() - 1, -1, -1)
        axes_from(given, self.view.layout.rank())
        layout = transposed(self.view.layout, extents_from(given))
        return view_of(self, layout)

    def reshape(self, *shape, order="C"):
        """A view if the strides allow one, and otherwise a copy."""
        return reshape(self, shape[0] if len(shape) == 1 else shape, order)

    def ravel(self, order="C"):
        return reshape(self, -1, order)

    @property
    def real(self):
        if self.dtype.kind != "c":
            return self
        return part_of_items(self, numpy().empty(0, self.dtype).real.dtype, 0)

    @property
    def imag(self):
        cdef Array zero
        if self.dtype.kind == "c":
            return part_of_items(self, self.real.dtype, self.view.type.itemsize // 2)
        zero = _blank_like(self, self.dtype, True)
        zero.writable = False
        return zero

    def copy(self, order="C"):
        return copied(self, self.dtype, order)

    def astype(self, dtype, order="K", *, bint copy=True):
        dtype = numpy().dtype(dtype)
        if not copy and dtype == self.dtype and order == "K":
            return self
        return copied(self, dtype, order)

    def fill(self, value):
        assign(self, value)

    def sum(self, axis=None, dtype=None, out=None, keepdims=False, **options):
        return reduced(self, "sum", Reduction.Sum, axis, dtype, out, keepdims, options)

    def mean(self, axis=None, dtype=None, out=None, keepdims=False, **options):
        return reduced(self, "mean", Reduction.Mean, axis, dtype, out, keepdims, options)

    def min(self, axis=None, out=None, keepdims=False, **options):
        return reduced(self, "min", Reduction.Min, axis, None, out, keepdims, options)

    def max(self, axis=None, out=None, keepdims=False, **options):
        return reduced(self, "max", Reduction.Max, axis, None, out, keepdims, options)

    def all(self, axis=None, out=None, keepdims=False, **options):
        return reduced(self, "all", Reduction.Min, axis, None, out, keepdims, options)

    def any(self, axis=None, out=None, keepdims=False, **options):
        return reduced(self, "any", Reduction.Max, axis, None, out, keepdims, options)

    def __add__(self, other):
        return binary("add", self, other)

    def __radd__(self, other):
        return binary("add", other, self)

    def __iadd__(self, other):
        return binary("add", self, other, self)

    def __sub__(self, other):
        return binary("subtract", self, other)

    def __rsub__(self, other):
        return binary("subtract", other, self)

    def __isub__(self, other):
        return binary("subtract", self, other, self)

    def __mul__(self, other):
        return binary("multiply", self, other)

    def __rmul__(self, other):
        return binary("multiply", other, self)

    def __imul__(self, other):
        return binary("multiply", self, other, self)

    def __truediv__(self, other):
        return binary("divide", self, other)

    def __rtruediv__(self, other):
        return binary("divide", other, self)

    def __itruediv__(self, other):
        return binary("divide", self, other, self)

    def __floordiv__(self, other):
        return binary("floor_divide", self, other)

    def __rfloordiv__(self, other):
        return binary("floor_divide", other, self)

    def __ifloordiv__(self, other):
        return binary("floor_divide", self, other, self)

    def __mod__(self, other):
        return binary("remainder", self, other)

    def __rmod__(self, other):
        return binary("remainder", other, self)

    def __imod__(self, other):
        return binary("remainder", self, other, self)

    def __and__(self, other):
        return binary("bitwise_and", self, other)

    def __rand__(self, other):
        return binary("bitwise_and", other, self)

    def __iand__(self, other):
        return binary("bitwise_and", self, other, self)

    def __or__(self, other):
        return binary("bitwise_or", self, other)

    def __ror__(self, other):
        return binary("bitwise_or", other, self)

    def __ior__(self, other):
        return binary("bitwise_or", self, other, self)

    def __xor__(self, other):
        return binary("bitwise_xor", self, other)

    def __rxor__(self, other):
        return binary("bitwise_xor", other, self)

    def __ixor__(self, other):
        return binary("bitwise_xor", self, other, self)

    def __lshift__(self, other):
        return binary("left_shift", self, other)

    def __rlshift__(self, other):
        return binary("left_shift", other, self)

    def __ilshift__(self, other):
        return binary("left_shift", self, other, self)

    def __rshift__(self, other):
        return binary("right_shift", self, other)

    def __rrshift__(self, other):
        return binary("right_shift", other, self)

    def __irshift__(self, other):
        return binary("right_shift", self, other, self)

    def __pow__(self, other, modulus):
        return power(self, other, None) if modulus is None else NotImplemented

    def __rpow__(self, other, modulus):
        return binary("power", other, self) if modulus is None else NotImplemented

    def __ipow__(self, other):
        return power(self, other, self)

    def __divmod__(self, other):
        return self // other, self % other

    def __rdivmod__(self, other):
        return binary("floor_divide", other, self), binary("remainder", other, self)

    def __matmul__(self, other):
        return numpy().matmul(self, other)

    def __rmatmul__(self, other):
        return numpy().matmul(other, self)

    def __richcmp__(self, other, int comparison):
        return binary(COMPARISONS[comparison], self, other)

    def __neg__(self):
        return elementwise("negative", (self,))

    def __pos__(self):
        return elementwise("positive", (self,))

    def __abs__(self):
        return elementwise("absolute", (self,))

    def __invert__(self):
        return elementwise("invert", (self,))

    def __bool__(self):
        if self.view.layout.size() != 1:
            raise ValueError("only an Array of one item has a truth value: use any() or all()")
        return bool(first_item(self))

    def __int__(self):
        return int(host_view(self, Use.Read))

    def __float__(self):
        return float(host_view(self, Use.Read))

    def __complex__(self):
        return complex(host_view(self, Use.Read))

    def __getattr__(self, name):
        return through_numpy().method_on_host(self, name)

    def __getbuffer__(self, Py_buffer* buffer, int flags):
        export_buffer(self, buffer, flags)

    def __releasebuffer__(self, Py_buffer* buffer):
        release_buffer(buffer)

    def __array__(self, dtype=None, copy=None):
        # NumPy comes here for dates, which have no buffer format, and when the export has failed.
        if self.view.storage.get().shared():
            data = snapshot(self)
        else:
            data = host_view(self, Use.Write if self.writable and not copy else Use.Read)
        return numpy().array(data, dtype) if copy else numpy().asarray(data, dtype)

    def __array_ufunc__(self, ufunc, method, *inputs, **options):
        return call_ufunc(ufunc, method, inputs, options)

    def __array_function__(self, function, types, arguments, options):
        return through_numpy().call_function(function, arguments, options)

    def __dlpack__(self, *, stream=None, max_version=None, dl_device=None, copy=None):
        return to_dlpack(self, stream, max_version, dl_device, copy)

    def __dlpack_device__(self):
        return dlpack_device(self)

    @property
    def __cuda_array_interface__(self):
        return cuda_interface(self)

    def to_pyopencl(self, queue=None):
        """A PyOpenCL array of the same memory, in the queue's context or else in cyoffload's."""
        return to_pyopencl(self, queue)

    def __repr__(self):
        return through_numpy().describe(self)

    def __reduce__(self):
        return through_numpy().pickled(self)

    def __copy__(self):
        return copied(self, self.dtype, "K")

    def __deepcopy__(self, memo):
        return copied(self, self.dtype, "K")


def synchronize():
    """Waits for the work on Arrays that devices have been given. Only timings need this."""
    with nogil:
        c_synchronize(runtime())


def _fetch_for_child():
    with nogil:
        fetch_all_storages(runtime())


os.register_at_fork(before=_fetch_for_child)  # A child cannot reach its parent's devices.


include "array_host.pxi"
include "array_items.pxi"
include "array_making.pxi"
include "array_operations.pxi"
