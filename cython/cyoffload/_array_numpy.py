"""What an Array leaves to NumPy: the rules for types, and all that is computed on the host."""

import numbers
import operator
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy import dtype as DType

from ._runtime import Array, _blank_like, _host_view, _where, asarray

# What devices compute with, in the order of the runtime's `Element`.
ELEMENTS = tuple(map(DType, "? i1 i2 i4 i8 u1 u2 u4 u8 f4 f8 c8 c16".split()))  # noqa: SIM905
ELEMENTWISE = frozenset(
    each
    for each in vars(np).values()
    if isinstance(each, np.ufunc) and each.nout == 1 and each.signature is None
)
REDUCTIONS = {np.add: "sum", np.minimum: "min", np.maximum: "max"}

_PICKLE_VERSION = 1
_READING_METHODS = frozenset(
    "argmax argmin argsort clip conj conjugate cumprod cumsum dot flatten item nonzero prod repeat "  # noqa: SIM905
    "round searchsorted std take tobytes tofile tolist trace var".split()
)


def are_elements(kinds: tuple[Any, ...]) -> bool:
    return all(kind in ELEMENTS for kind in kinds if isinstance(kind, DType))


def is_plain_array(value: Any) -> bool:
    return type(value) is np.ndarray and value.dtype in ELEMENTS


def _as_builtin(value: Any) -> Any:
    """Another library's number, such as Sage's, as one of Python's."""
    if isinstance(value, bool | np.generic) or hasattr(value, "__len__"):
        return value
    if isinstance(value, numbers.Real) and not isinstance(value, numbers.Integral):
        return float(value)
    return operator.index(value) if hasattr(value, "__index__") else value


def as_operand(value: Any) -> tuple[Any, Any]:
    """A scalar as one of Python's, with the type that it promotes as. For all else that is None."""
    value = _as_builtin(value)
    if type(value) in (int, float):
        return value, type(value)
    if hasattr(type(value), "__array_ufunc__") and type(value) is not np.ndarray:
        return value, None
    value = np.asarray(value)
    if value.ndim == 0 and value.dtype.kind in "biufc":
        return value.item(), value.dtype
    return value, None


def loop_types(name: str, inputs: tuple[Any, ...], output: DType | None) -> tuple[Any, ...] | None:
    """What a ufunc takes its inputs as, and then gives. None if only calling it can tell."""
    if any(kind is None or DType(kind).kind not in "biufc" for kind in inputs):
        return None
    if name == "where":
        result = np.result_type(
            *(kind if isinstance(kind, DType) else kind() for kind in inputs[1:])
        )
        return DType(bool), result, result, result
    try:
        types = getattr(np, name).resolve_dtypes((*inputs, output))
    except TypeError:
        return None
    return None if any(each.hasobject for each in types) else types


def reduced_type(name: str, dtype: DType, asked: Any) -> DType | None:
    """None unless a device can compute in it."""
    if dtype not in ELEMENTS:
        return None
    result = getattr(np.zeros(1, dtype), name)(**({} if asked is None else {"dtype": asked}))
    result = getattr(result, "dtype", None)
    usable = result is not None and result in ELEMENTS and (name != "mean" or result.kind in "fc")
    return result if usable else None


def _replace(value: Any, replacement: Callable[[Array], Any]) -> Any:
    if isinstance(value, Array):
        return replacement(value)
    if type(value) in (list, tuple):
        return type(value)(_replace(each, replacement) for each in value)
    return value


def readable(value: Any) -> Any:
    """With read-only NumPy arrays for its Arrays, which leaves their devices' copies valid."""
    return _replace(value, lambda array: _host_view(array, False))


def _writable(value: Any) -> Any:
    return _replace(value, lambda array: _host_view(array, True))


def fitted(data: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Broadcast as for an assignment, which drops leading axes of one item."""
    while data.ndim > len(shape) and len(data) == 1:
        data = data[0, ...]
    return data if data.shape == shape else np.broadcast_to(data, shape)


def as_input(value: Any) -> Any:
    return value if type(value) in (int, float) else readable(_as_builtin(value))


def where(*arguments: Any, out: np.ndarray) -> None:
    out[...] = np.where(*arguments)


def call(
    function: Callable[..., Any],
    inputs: tuple[Any, ...],
    options: dict[str, Any],
    writes_first: bool = False,
) -> Any:
    """Calls a function that writes only to `out`, or to its first input."""
    arguments = list(map(as_input, inputs))
    if writes_first:
        arguments[0] = _writable(inputs[0])
    return _call_with(function, arguments, options, readable)


def _call_with(
    function: Callable[..., Any],
    arguments: Any,
    options: dict[str, Any],
    convert: Callable[[Any], Any],
) -> Any:
    """Where the function returns its `out`, this returns the caller's."""
    converted = {key: (_writable if key == "out" else convert)(options[key]) for key in options}
    result = function(*arguments, **converted)
    given, used = (
        out if type(out) is tuple else (out,) for out in (options.get("out"), converted.get("out"))
    )
    originals = {id(view): original for view, original in zip(used, given, strict=True)}
    if type(result) is tuple:
        return tuple(originals.get(id(each), each) for each in result)
    return originals.get(id(result), result)


def method_on_host(array: Array, name: str) -> Callable[..., Any]:
    if name not in _READING_METHODS:
        raise AttributeError(f"an Array has no {name!r}; numpy.asarray(a) gives a NumPy array")

    def method(*arguments: Any, **options: Any) -> Any:
        return call(getattr(readable(array), name), arguments, options)

    return method


def call_function(
    function: Callable[..., Any], arguments: tuple[Any, ...], options: dict[str, Any]
) -> Any:
    """For NumPy's functions that are no ufuncs."""
    if function in _BY_METHODS and arguments and isinstance(arguments[0], Array):
        return np.empty(0).__array_function__(function, (), arguments, options)
    if function is np.where and len(arguments) == 3:
        return _where(*arguments)
    if function in _BLANKS and len(arguments) == 1 and options.keys() <= {"dtype"}:
        dtype = options.get("dtype")
        dtype = arguments[0].dtype if dtype is None else DType(dtype)
        if dtype in ELEMENTS:
            return _blank_like(arguments[0], dtype, function is np.zeros_like)
    if function is np.copyto and arguments:
        return call(function, arguments, options, writes_first=True)
    exported = partial(_replace, replacement=np.asarray)
    return _call_with(function, exported(arguments), options, exported)


_BLANKS = np.empty_like, np.zeros_like
# NumPy's own code for these only calls the method, or reads the attribute, of the same name.
_BY_METHODS = {
    *(np.all, np.amax, np.amin, np.any, np.max, np.mean, np.min, np.sum),
    *(np.imag, np.ndim, np.real, np.reshape, np.shape, np.size, np.transpose),
}


def describe(array: Array) -> str:
    settings = np.get_printoptions()
    long = array.size > settings["threshold"]
    data = _edges(array, settings["edgeitems"]) if long else readable(array)
    text = np.array2string(data, separator=", ", prefix="Array(", threshold=0 if long else None)
    shape = f", shape={array.shape}" if long or (array.size == 0 and array.ndim > 1) else ""
    return f"Array({text}{shape}, dtype={array.dtype}, device={array.device!r})"


def _edges(array: Array, count: int) -> np.ndarray:
    """What a summary shows, so that no more is fetched. One item stands for each `...`."""
    for axis, extent in enumerate(array.shape):
        if extent > 2 * count + 1:
            before = (slice(None),) * axis
            ends = array[*before, : count + 1], array[*before, extent - count :]
            return np.concatenate([_edges(end, count) for end in ends], axis)
    return readable(array).copy()


def pickled(array: Array) -> tuple[Any, ...]:
    data = readable(array)
    order = "F" if np.isfortran(data) else "C"
    return unpickle, (_PICKLE_VERSION, data.dtype, data.shape, order, data.tobytes(order))


def unpickle(version: int, *fields: Any) -> Array:
    """Pickles name this function, so it stays here."""
    if version != _PICKLE_VERSION:
        raise ValueError(
            f"this Array was pickled in format {version}: upgrade cyoffload to read it"
        )
    dtype, shape, order, data = fields
    return asarray(np.frombuffer(data, dtype).reshape(shape, order=order), "cpu")
