"""Expressions of the IR. Constants are folded, since they resolve addresses and branches."""

from __future__ import annotations

import ctypes
import math
import operator
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Scalar:
    """An expression. Its operators are the IR's own: both sides have the same type."""

    op: str  # An operator of docs/ir.md, "const", "var", or "temp" for a variable set only once.
    type: str
    operands: tuple[Any, ...]

    def __str__(self) -> str:
        if self.op in ("var", "temp"):
            return str(self.operands[0])
        head = {"const": self.type, "cast": f"cast {self.type}", "bitcast": f"bitcast {self.type}"}
        return f"({head.get(self.op, self.op)} {' '.join(map(str, self.operands))})"

    @property
    def value(self) -> Any:
        """The number, if this is a constant, else None."""
        return self.operands[0] if self.op == "const" else None

    def __add__(self, other: Operand) -> Scalar:
        return apply("add", self, other)

    def __sub__(self, other: Operand) -> Scalar:
        return apply("sub", self, other)

    def __mul__(self, other: Operand) -> Scalar:
        return apply("mul", self, other)

    def __truediv__(self, other: Operand) -> Scalar:
        return apply("div", self, other)

    def __and__(self, other: Operand) -> Scalar:
        return apply("and", self, other)

    def __or__(self, other: Operand) -> Scalar:
        return apply("or", self, other)

    def __xor__(self, other: Operand) -> Scalar:
        return apply("xor", self, other)

    def __lt__(self, other: Operand) -> Scalar:
        return apply("lt", self, other)

    def __le__(self, other: Operand) -> Scalar:
        return apply("le", self, other)

    def __gt__(self, other: Operand) -> Scalar:
        return apply("gt", self, other)

    def __ge__(self, other: Operand) -> Scalar:
        return apply("ge", self, other)

    def eq(self, other: Operand) -> Scalar:
        return apply("eq", self, other)

    def ne(self, other: Operand) -> Scalar:
        return apply("ne", self, other)

    def __neg__(self) -> Scalar:
        if self.value is not None:
            return constant(self.type, -self.value)
        return Scalar("neg", self.type, (self,))

    def __invert__(self) -> Scalar:
        if self.value is not None:
            return constant(self.type, not self.value if self.type == "bool" else ~self.value)
        return self.operands[0] if self.op == "not" else Scalar("not", self.type, (self,))

    def __abs__(self) -> Scalar:
        return call("fabs", self) if is_float(self.type) else select(self < 0, -self, self)


Operand = Scalar | int | float

_COMPARISONS = ("eq", "ne", "lt", "le", "gt", "ge")
_FOLDS = {
    **{name: getattr(operator, name) for name in (*_COMPARISONS, "add", "sub", "mul", "xor")},
    "and": operator.and_,
    "or": operator.or_,
}


def is_float(type: str) -> bool:
    return type[0] == "f"


def is_signed(type: str) -> bool:
    return type[0] == "i"


def bits(type: str) -> int:
    return 8 if type == "bool" else int(type[1:])


def constant(type: str, value: int | float) -> Scalar:
    """`value`, converted to `type` as C converts it."""
    if type == "bool":
        value = int(value != 0)
    elif is_float(type):
        value = ctypes.c_float(value).value if type == "f32" else float(value)
        if math.isnan(value):
            return bitcast(type, constant(f"i{bits(type)}", -1))
    else:
        lowest = -(1 << bits(type) - 1) if is_signed(type) else 0
        value = (int(value) - lowest) % (1 << bits(type)) + lowest
    return Scalar("const", type, (value,))


def index(value: int) -> Scalar:
    return constant("i64", value)


TRUE, FALSE, ZERO = constant("bool", 1), constant("bool", 0), index(0)


def apply(op: str, a: Scalar, other: Operand) -> Scalar:
    b = other if isinstance(other, Scalar) else constant(a.type, other)
    type = "bool" if op in _COMPARISONS else a.type
    if a.value is not None and b.value is not None and op in _FOLDS:
        return constant(type, _FOLDS[op](a.value, b.value))
    if a.type == "bool" and op in ("and", "or") and (a.op == "const" or b.op == "const"):
        known, rest = (a, b) if a.op == "const" else (b, a)
        return rest if known.value == (op == "and") else known
    if not is_float(a.type):
        if (op, b.value) in (("add", 0), ("sub", 0), ("mul", 1), ("div", 1)):
            return a
        if (op, a.value) in (("add", 0), ("mul", 1)):
            return b
        if op == "mul" and 0 in (a.value, b.value):
            return constant(type, 0)
    return Scalar(op, type, (a, b))


def cast(type: str, a: Scalar) -> Scalar:
    if a.type == type:
        return a
    if a.op == "cast" and a.operands[0].type == "bool":
        return cast(type, a.operands[0])
    if type == "bool":
        return a.ne(0)
    # Larger numbers would round twice on their way to `float`, or overflow an integer.
    if a.value is not None and (is_float(a.type) == is_float(type) or abs(a.value) < 128):
        return constant(type, a.value)
    if a.op == "cast" and a.type in ("i64", "u64") and type in ("i64", "u64"):
        inner: Scalar = a.operands[0]
        if not is_float(inner.type):
            return cast(type, inner)
    return Scalar("cast", type, (a,))


def bitcast(type: str, a: Scalar) -> Scalar:
    if is_float(type) == is_float(a.type) or (a.value == 0 and is_float(type)):
        return cast(type, a)
    return Scalar("bitcast", type, (a,))


def select(condition: Scalar, a: Scalar, b: Scalar) -> Scalar:
    if condition.value is not None:
        return a if condition.value else b
    if condition.op in ("lt", "gt") and list(map(str, condition.operands)) == [str(a), str(b)]:
        return Scalar("min" if condition.op == "lt" else "max", a.type, (b, a))
    if a.type == "bool" and condition in (a, b):
        return a | b if condition == a else b & a
    return Scalar("select", a.type, (condition, a, b))


def call(name: str, *operands: Scalar) -> Scalar:
    return Scalar("call", operands[0].type, (name, *operands))


def is_nan(a: Scalar) -> Scalar:
    """Not a test for equality, which would tie any libm call in `a` to the host's libm."""
    return ~(a <= a)


def is_infinite(a: Scalar) -> Scalar:
    return abs(a) >= math.inf


def is_finite(a: Scalar) -> Scalar:
    return abs(a) < math.inf


def is_cheap(a: Scalar) -> bool:
    """Whether `a` may be computed even where the source does not reach it."""
    if a.op == "call" and a.operands[0] != "fabs":
        return False
    if a.op in ("div", "rem") and a.operands[1].value in (None, 0, -1):
        return False
    return all(is_cheap(operand) for operand in a.operands if isinstance(operand, Scalar))


def split(a: Scalar, unit: int) -> tuple[Scalar, int] | None:
    """A 64-bit `a` as `quotient * unit + remainder`, if its form shows a constant remainder."""
    if a.value is not None:
        return index(a.value // unit), a.value % unit
    if unit == 1:
        return cast("i64", a), 0
    if a.op == "cast" and a.operands[0].type in ("i64", "u64"):
        return split(a.operands[0], unit)
    if a.op == "mul":
        for factor, other in (a.operands, a.operands[::-1]):
            if (parts := split(factor, unit)) and parts[1] == 0:
                return parts[0] * cast("i64", other), 0
    if a.op == "add":
        left, right = (split(term, unit) for term in a.operands)
        if left and right:
            carry, remainder = divmod(left[1] + right[1], unit)
            return left[0] + right[0] + carry, remainder
    return None
