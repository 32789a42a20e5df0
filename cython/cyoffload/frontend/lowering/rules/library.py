"""The functions of the C library, NumPy, OpenMP and Cython itself that a loop may call."""

import re
from collections.abc import Callable
from functools import cache
from typing import Any

from Cython.Compiler import PyrexTypes

from .... import _runtime
from ...refusal import Unsupported
from ...tree import kind
from .. import c_types
from ..frame import Frame
from ..host import Role
from ..ir import Scalar, call, cast, constant, is_finite, is_float, is_infinite, is_nan, select
from ..outside import Named
from ..values import Function, Pointer, Table, Value, object_of
from . import complex_numbers

Rule = Callable[[Frame, Any, str, list[Value]], Value]
_RULES: list[tuple[re.Pattern[str], Rule]] = []
_arities: Callable[[], dict[str, int]] = cache(_runtime.math_functions)


def function(pattern: str) -> Callable[[Rule], Rule]:
    """Registers a rule for the functions whose C names match."""

    def register(rule: Rule) -> Rule:
        _RULES.append((re.compile(pattern), rule))
        return rule

    return register


def is_libm(name: str) -> bool:
    return name in _arities() or name.removesuffix("f") in _arities()


def call_library(frame: Frame, node: Any, callee: Function) -> Value:
    name = re.sub(r"^(std::|npy_)", "", callee.cname)
    rule = next((rule for pattern, rule in _RULES if pattern.fullmatch(name)), None)
    if rule is None and is_libm(name):
        rule = _libm
    if rule is None:
        raise Unsupported(
            f"calls {callee.name}(), whose source is not visible",
            "Move the call out of the loop, or write the function in Cython: in this file, or "
            "inline in a .pxd.",
        )
    return rule(frame, node, name, [frame.result(argument) for argument in node.args])


def call_math(frame: Frame, name: str, operands: list[Scalar]) -> Scalar:
    """libm's function of this name. Its true signature decides, not what Cython was told."""
    type = "f64"
    if name not in _arities():
        name, type = name.removesuffix("f"), "f32"
    elif all(operand.type == "f32" for operand in operands):
        frame.host.assume_language()
        type = "f32" if frame.host.cplus else "f64"
    operands = [cast(type, operand) for operand in operands]
    # C compilers replace these, so stock's results are exact.
    if name == "pow" and operands[1].value in (-1, 1, 2):
        base = frame.builder.keep(operands[0])
        return {-1: constant(type, 1) / base, 1: base, 2: base * base}[operands[1].value]
    return call(name, *operands)


def _libm(frame: Frame, node: Any, name: str, operands: list[Value]) -> Value:
    if name in ("exp", "log", "pow", "sqrt") and isinstance(operands[0], dict) and frame.host.cplus:
        return _of_complex(frame, node, name, operands)
    arity = _arities().get(name) or _arities()[name.removesuffix("f")]
    if len(operands) != arity or not all(isinstance(operand, Scalar) for operand in operands):
        raise Unsupported(f"calls {name}() with arguments that are not real numbers")
    return call_math(frame, name, operands)


@function(r"l?l(round|rint)f?|nearbyintf?")
def _rounding(frame: Frame, node: Any, name: str, operands: list[Value]) -> Value:
    result = call_math(frame, name.lstrip("l").replace("nearbyint", "rint"), operands)
    return cast("i64", result) if name[0] == "l" else result


@function(r"isnan|isinf|isfinite|signbit|Py_IS_NAN")
def _classify(frame: Frame, node: Any, name: str, operands: list[Value]) -> Value:
    x = frame.builder.keep(operands[0] if is_float(operands[0].type) else cast("f64", operands[0]))
    if name == "isinf" and not frame.host.cplus:  # glibc's gives the sign.
        frame.host.assume_language()
        sign = select(x < 0, constant("i32", -1), constant("i32", 1))
        return select(is_infinite(x), sign, constant("i32", 0))
    if name == "signbit":
        return call("copysign", constant(x.type, 1), x) < 0
    return {"isinf": is_infinite, "isfinite": is_finite}.get(name, is_nan)(x)


@function(r"l{0,2}abs|__Pyx_abs_longlong|/\*abs_.*\*/")
def _absolute(frame: Frame, node: Any, name: str, operands: list[Value]) -> Value:
    (x,) = operands
    if isinstance(x, dict):
        return _of_complex(frame, node, "abs", operands)
    if name.startswith("/*"):
        return x
    if frame.directives["overflowcheck"]:
        raise Unsupported("checks abs() for overflow", "Set overflowcheck=False for this function.")
    type = "i32" if name == "abs" else "i64"
    if name == "abs" and c_types.promoted(x.type) != type:
        frame.host.assume_language()
        type = x.type if frame.host.cplus else type
    return abs(frame.builder.keep(cast(type, x)))


@function(r"__builtin_popcount(l|ll)?")
def _popcount(frame: Frame, node: Any, name: str, operands: list[Value]) -> Value:
    x = cast("u64" if name.endswith("l") else "u32", operands[0])
    return cast("i32", Scalar("popcount", x.type, (x,)))


@function(r"c(real|imag|abs|arg|exp|log|pow|sqrt)f?|conjf?|real|imag|arg|__Pyx_c_(abs|conj)_\w+")
def _of_complex(frame: Frame, node: Any, name: str, operands: list[Value]) -> Value:
    (operation,) = re.findall("real|imag|abs|arg|exp|log|pow|sqrt|conj", name)
    if re.fullmatch(r"c[a-z]+", name) and not (name == "conj" and frame.host.cplus):
        ctype = PyrexTypes.c_double_complex_type
        ctype = PyrexTypes.c_float_complex_type if name.endswith("f") else ctype
        operands = [frame.storage.convert(operand, ctype) for operand in operands]
    z = operands[0]
    if not all(isinstance(operand, dict) for operand in operands):
        raise Unsupported(f"calls {name}() on something other than a complex number")
    frame.host.assume("CYTHON_CCOMPLEX")
    match operation:
        case "abs":
            return call("hypot", z["real"], z["imag"])
        case "arg":
            return call("atan2", z["imag"], z["real"])
        case "conj":
            return {"real": z["real"], "imag": -z["imag"]}
        case "exp":
            return complex_numbers.exponential(frame, z)
        case "log":
            return complex_numbers.logarithm(frame, z)
        case "sqrt":
            return complex_numbers.square_root(frame, z)
        case "pow":
            return complex_numbers.power(frame, *operands)
    return z[operation]


@function(r"__Pyx_SoftComplexToDouble")
def _real_power(frame: Frame, node: Any, name: str, operands: list[Value]) -> Value:
    message = (
        "Cannot convert 'complex' with non-zero imaginary component to 'double' (this most likely "
        "comes from the '**' operator; use 'cython.cpow(True)' to return 'nan' instead of a "
        "complex number)."
    )
    # Not a test for equality: libm's last place cannot change this one.
    frame.fail_if(~(abs(operands[0]["imag"]) <= 0), node, "TypeError", message)
    return operands[0]["real"]


@function(r"__Pyx_MemoryView_Len")
def _length(frame: Frame, node: Any, name: str, operands: list[Value]) -> Value:
    return operands[0].axes[0].extent


@function(r"omp_get_thread_num")
def _thread(frame: Frame, node: Any, name: str, operands: list[Value]) -> Value:
    return constant("i32", 0)


@function(r"sig_check")
def _signal_check(frame: Frame, node: Any, name: str, operands: list[Value]) -> Value:
    if not node.function.entry.qualified_name.startswith("cysignals."):
        raise Unsupported("calls a sig_check() that is not cysignals'", "Cimport it from there.")
    frame.allow_interrupt(node.pos)
    return constant("i32", 1)


@function(r"omp_(set|unset)_lock")
def _lock(frame: Frame, node: Any, name: str, operands: list[Value]) -> Value:
    """The region gives one thread's result, so a lock that only its own threads know is idle."""
    lock = node.args[0].operand if kind(node.args[0]) == "AmpersandNode" else None
    if not (lock and lock.is_name and lock.entry.is_local and not lock.entry.in_closure):
        raise Unsupported(
            "takes a lock that other threads may share", "Use a lock that is local to the function."
        )


@function(r"PyArray_(DIMS|SHAPE|STRIDES|DIM|STRIDE|NDIM|SIZE|DATA|BYTES)")
def _of_ndarray(frame: Frame, node: Any, name: str, operands: list[Value]) -> Value:
    array = object_of(operands[0])
    frame.outside.assume_present(array)
    hint, text = f"{array.name}.{name[8:].lower()}", (f"{name}((PyArrayObject*)", *array.text)

    def along(axis: Scalar, before: str, after: str) -> Scalar:
        if axis.value is None:
            raise Unsupported(f"indexes {hint} with a variable", "Copy it to a memoryview first.")
        frame.host.assume("PyArray_NDIM((PyArrayObject*)", *array.text, f") > {axis.value}")
        return frame.host.input(
            f"{hint}{axis.value}", "i64", (*text, before, str(axis.value), after)
        )

    if name.endswith(("DATA", "BYTES")):
        return frame.outside.computed(Named(hint, (*text, ")"), node.type, Role()))
    if name.endswith(("DIMS", "SHAPE", "STRIDES")):
        return Table(lambda axis: along(axis, ")[", "]"))
    if len(operands) > 1:
        return along(operands[1], ", ", ")")
    return frame.host.input(hint, "i32" if name.endswith("NDIM") else "i64", (*text, ")"))


@function(r"(un)?likely|__builtin_expect")
def _hint(frame: Frame, node: Any, name: str, operands: list[Value]) -> Value:
    value = operands[0]
    return cast("i64", value) if name.endswith("expect") else frame.truth(value)


@function(r"free|PyMem_RawFree")
def _free(frame: Frame, node: Any, name: str, operands: list[Value]) -> Value:
    pointer: Pointer = operands[0]
    for _, target in pointer.choices:
        if target is not None and target.array.host_address is not None:
            raise Unsupported("frees memory that it did not allocate", "Free it after the loop.")
