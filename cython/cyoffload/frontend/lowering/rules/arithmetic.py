"""Operators on numbers and pointers, as the C that Cython writes for them computes."""

import math
import re
from typing import Any

from ...refusal import Unsupported, unsupported_type
from ...tree import kind
from .. import c_types
from ..frame import Frame, check, expression
from ..ir import FALSE, ZERO, Scalar, apply, bits, call, cast, constant, is_float, is_signed, select
from ..values import Address, Object, Pointer, Value, View, object_of
from . import complex_numbers
from .library import call_math

UPDATES = {"+": "add", "-": "sub", "*": "mul", "&": "and", "|": "or", "^": "xor"}
_COMPARISONS = {"==": "eq", "!=": "ne", "<": "lt", "<=": "le", ">": "gt", ">=": "ge"}
_OPERATORS = {**UPDATES, **_COMPARISONS, "/": "div", "%": "rem", "<<": "shl", ">>": "shr"}
_FAR = constant("i64", 1 << 62)  # Between separate objects, of which C only says that they differ.


def binary(operator: str, a: Scalar, b: Scalar) -> Scalar:
    """C's operator, with its conversions."""
    if a.type == b.type == "bool" and operator in ("&", "|", "^"):
        return apply(_OPERATORS[operator], a, b)
    is_shift = operator in ("<<", ">>")
    type = c_types.promoted(a.type) if is_shift else c_types.common_type(a.type, b.type)
    return apply(_OPERATORS[operator], cast(type, a), cast(type, b))


def integer_literal(text: str) -> Scalar:
    """A literal of C, whose type depends on its base, its suffix and its size."""
    match = re.fullmatch(r"(-?)(0[xX][0-9a-fA-F]+|\d+)([uUlL]*)", text)
    if match is None:
        raise Unsupported(f"uses the literal {text}")
    sign, digits, suffix = match[1], match[2].lower(), match[3].lower()
    base = 16 if "x" in digits else 8 if digits[0] == "0" else 10
    number = int(digits, base)
    types = [
        type
        for type in ("i32", "u32", "i64", "u64")
        if number < 1 << bits(type) - is_signed(type)
        and (bits(type) == 64 or "l" not in suffix)
        and (not is_signed(type) if "u" in suffix else type != "u32" or base != 10)
    ]
    if not types:
        raise Unsupported(f"uses the literal {text}, which needs more than 64 bits")
    return constant(types[0], -number if sign else number)


@expression("IntNode")
def _integer(frame: Frame, node: Any) -> Value:
    return integer_literal(node.get_constant_c_result_code())


@expression("FloatNode")
def _float(frame: Frame, node: Any) -> Value:
    # Always a double in C, even where Cython has given it the type `float`.
    return constant("f64", float(node.value))


@expression("BoolNode")
def _boolean(frame: Frame, node: Any) -> Value:
    return constant("bool", bool(node.value))


@expression("CharNode")
def _character(frame: Frame, node: Any) -> Value:
    return cast("i32", constant(frame.host.scalar_type(node.type), ord(node.value)))


@expression("UnaryMinusNode", "UnaryPlusNode", "TildeNode")
def _unary(frame: Frame, node: Any) -> Value:
    value = frame.result(node.operand)
    if node.operator == "+":
        return value
    if isinstance(value, dict):
        return {name: -part for name, part in value.items()}
    value = cast(c_types.promoted(value.type), value)
    return -value if node.operator == "-" else ~value


@expression("NotNode")
def _not(frame: Frame, node: Any) -> Value:
    return ~frame.truth(frame.result(node.operand))


@expression("AddNode", "SubNode", "MulNode", "IntBinopNode", "BitwiseOrNode")
def _arithmetic(frame: Frame, node: Any) -> Value:
    refuse_overflow_check(node)
    a, b = frame.result(node.operand1), frame.result(node.operand2)
    if isinstance(a, Pointer) or isinstance(b, Pointer):
        return _pointer_arithmetic(frame, node, a, b)
    if node.type.is_complex:
        return complex_numbers.binary(frame, node.operator, a, b)
    if not isinstance(a, Scalar):
        raise unsupported_type(node.operand1.type)
    return binary(node.operator, a, b)


def refuse_overflow_check(node: Any) -> None:
    if node.overflow_check:
        raise Unsupported(
            "checks integer arithmetic for overflow", "Set overflowcheck=False for this function."
        )


def _pointer_arithmetic(frame: Frame, node: Any, a: Value, b: Value) -> Value:
    pointer = node.operand1 if isinstance(a, Pointer) else node.operand2
    size = frame.host.size_of(c_types.bare(pointer.type).base_type)
    if isinstance(a, Pointer) and isinstance(b, Pointer):
        return _distance(frame, a, b) / size
    start, count = (a, b) if isinstance(a, Pointer) else (b, a)
    count = cast("i64", count)
    return start.moved((count if node.operator == "+" else -count) * size)


def _distance(frame: Frame, a: Pointer, b: Pointer) -> Scalar:
    def between(first: Any, second: Any) -> Scalar:
        if not (isinstance(first, Address) and isinstance(second, Address)):
            return ZERO if first == second else _FAR
        within = first.position() - second.position()
        if first.array is second.array:
            return within
        if first.array.host_address is None or second.array.host_address is None:
            return _FAR
        text = ("(size_t)", *first.array.host_address, " - (size_t)", *second.array.host_address)
        return frame.host.input("distance", "i64", text) + within

    return a.choose(lambda first: b.choose(lambda second: between(first, second)))


def compare(frame: Frame, operator: str, a: Value, b: Value) -> Scalar:
    operator = {"is": "==", "is_not": "!="}.get(operator, operator)
    if operator not in _COMPARISONS:
        raise Unsupported(f"uses the operator `{operator}` on a container")
    if isinstance(a, Scalar) and isinstance(b, Scalar):
        return binary(operator, a, b)
    if isinstance(a, Pointer) and isinstance(b, Pointer) and Pointer.to(None) not in (a, b):
        return apply(_COMPARISONS[operator], _distance(frame, a, b), 0)
    equal = _equal(frame, a, b)
    return equal if operator == "==" else ~equal


def _equal(frame: Frame, a: Value, b: Value) -> Scalar:
    if isinstance(a, dict):
        return binary("==", a["real"], b["real"]) & binary("==", a["imag"], b["imag"])
    if isinstance(a, Pointer):
        return frame.is_null(b if a == Pointer.to(None) else a)
    a, b = object_of(a), object_of(b)
    if isinstance(a, View) or isinstance(b, View):
        return (a if isinstance(a, View) else b).is_none()
    if isinstance(a, Object) and isinstance(b, Object):
        text = ("(PyObject*)", *a.text, " == (PyObject*)", *b.text)
        return frame.host.input(f"{a.name}={b.name}", "bool", text)
    raise Unsupported("compares values that are not numbers")


@check("DivNode", "ModNode")
def _check_division(frame: Frame, node: Any) -> None:
    if frame.directives["cdivision_warnings"] and node.operator != "/":
        raise Unsupported("warns of C division", "Set cdivision_warnings=False for this function.")
    if not node.zerodivision_check:
        return
    divisor = frame.result(node.operand2)
    frame.fail_if(~frame.truth(divisor), node, "ZeroDivisionError", node.zero_division_message())
    if node.type.is_int and node.operator != "%" and frame.host.scalar_type(node.type) == "i64":
        is_lowest = cast("i64", frame.result(node.operand1)).eq(-(2**63))
        overflows = divisor.eq(-1) & is_lowest if is_signed(divisor.type) else FALSE
        frame.fail_if(overflows, node, "OverflowError", "value too large to perform division")


@expression("DivNode", "ModNode")
def _division(frame: Frame, node: Any) -> Value:
    a, b = frame.result(node.operand1), frame.result(node.operand2)
    if node.type.is_complex:
        return complex_numbers.binary(frame, node.operator, a, b)
    type = frame.host.scalar_type(node.type)
    as_c = node.cdivision
    if as_c is None:
        as_c = frame.directives["cdivision"] or is_float(type) or not node.type.signed
    if kind(node) == "ModNode":
        if as_c and is_float(type):
            return _libm(frame, "fmod", type, a, b)
        return binary("%", a, b) if as_c else _floored(frame, "%", cast(type, a), cast(type, b))
    if is_float(type) and node.operator == "//":
        return call_math(frame, "floor", [binary("/", a, b)])
    if node.truedivision:
        a = a if node.type == node.operand1.type else cast(type, a)
        b = b if node.type == node.operand2.type else cast(type, b)
    if node.truedivision or as_c:
        return binary("/", a, b)
    return _floored(frame, "//", cast(type, a), cast(type, b))


def _libm(frame: Frame, name: str, type: str, *operands: Scalar) -> Scalar:
    return call_math(frame, name + "f" if type == "f32" else name, list(operands))


def _floored(frame: Frame, operator: str, a: Scalar, b: Scalar) -> Scalar:
    """Python's `//` or `%`."""
    keep = frame.builder.keep
    a, b = keep(a), keep(b)
    if is_float(a.type):
        rest = keep(call("fmod", a, b))
        return rest + cast(a.type, rest.ne(0) & ((rest < 0) ^ (b < 0))) * b
    if operator == "%" and b.value is None:
        return apply("rem", _with_sign_of(frame, a, b), b)
    rest = keep(apply("rem", a, b))
    result = frame.builder.copy("floored", rest if operator == "%" else a / b)
    differ = rest < 0 if b.value is not None and b.value > 0 else rest.ne(0) & ((rest ^ b) < 0)
    # A guard, since indexes are seldom negative and a launch can often show that they are not.
    frame.builder.guard(
        (a < 0) | (b < 0),
        lambda: frame.builder.set(
            result, select(differ, result + b if operator == "%" else result - 1, result)
        ),
    )
    return result


def _with_sign_of(frame: Frame, a: Scalar, b: Scalar) -> Scalar:
    """A dividend for which C's `%` is Python's, such that a launch can see the result's range."""
    dividend = frame.builder.copy("dividend", a)

    def correct() -> None:
        rest = frame.builder.keep(apply("rem", a, b))
        frame.builder.set(dividend, select(select(b < 0, rest > 0, rest < 0), rest + b, rest))

    frame.builder.guard((a < 0) | (b < 0), correct)
    return dividend


@expression("PowNode")
def _power(frame: Frame, node: Any) -> Value:
    operands = [
        frame.result(operand)
        if operand.type == node.type
        else frame.storage.convert(frame.result(operand), node.type)
        for operand in (node.operand1, node.operand2)
    ]
    if node.type.is_complex:
        return complex_numbers.power(frame, *operands)
    type = frame.host.scalar_type(node.type)
    if is_float(type):
        return _libm(frame, "pow", type, *operands)
    return _integer_power(frame, *(cast(type, operand) for operand in operands))


def _integer_power(frame: Frame, base: Scalar, exponent: Scalar) -> Scalar:
    builder = frame.builder
    if exponent.value in range(9):
        return math.prod([builder.keep(base)] * exponent.value, start=constant(base.type, 1))
    base, exponent = builder.copy("base", base), builder.copy("exponent", exponent)
    result = builder.copy("power", cast(base.type, exponent >= 0))
    with builder.labelled() as done, builder.inside("loop"):
        builder.branch(exponent <= 0, lambda: builder.exit(done))
        builder.set(result, select((exponent & 1).ne(0), result * base, result))
        builder.set(base, base * base)
        builder.set(exponent, apply("shr", exponent, 1))
    return result
