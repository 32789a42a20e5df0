"""Values other than scalars. The IR has none of them: they are resolved while lowering."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from ..refusal import Unsupported
from .builder import Builder
from .host import CText
from .ir import FALSE, TRUE, ZERO, Scalar, select, split


@dataclass(eq=False)
class Array:
    name: str
    strides: tuple[Scalar, ...] = ()
    host_address: CText | None = None  # None when it belongs to an iteration.
    may_be_null: bool = False
    # For memory allocated in an inner loop: how many helpers deep that loop is, and the variables
    # that could carry its address from one of the loop's iterations to the next.
    loop_depth: int = -1
    holders: set[object] = field(default_factory=set)


@dataclass(frozen=True)
class Address:
    array: Array
    indexes: tuple[Scalar, ...] = ()
    offset: Scalar = ZERO

    def __str__(self) -> str:
        return f"{self.array.name} ({' '.join(map(str, self.indexes))}) {self.offset}"

    def moved(self, distance: Scalar) -> Address:
        return replace(self, offset=self.offset + distance)

    def map(self, change: Callable[[Scalar], Scalar]) -> Address:
        return Address(self.array, tuple(map(change, self.indexes)), change(self.offset))

    def in_units(self, *units: int) -> tuple[Scalar, int, int]:
        """The offset as `count * unit + remainder`, with the first of these units that fits, or 1.

        Variables hold the count, so that the analysis can still see the alignment.
        """
        count, remainder, unit = next((*p, u) for u in (*units, 1) if (p := split(self.offset, u)))
        return count, unit, remainder

    def position(self) -> Scalar:
        """In bytes from the array's element 0."""
        steps = zip(self.indexes, self.array.strides, strict=True)
        return sum((at * stride for at, stride in steps), self.offset)


@dataclass(frozen=True)
class Function:
    cname: str
    name: str = field(compare=False)


@dataclass(frozen=True)
class Pointer:
    """Points to the first choice whose condition holds, or else to the last.

    A target is an `Address`, a `Function`, the place of a variable, or None for NULL.
    """

    choices: tuple[tuple[Scalar, Any], ...]

    @staticmethod
    def to(target: Any) -> Pointer:
        return Pointer(((TRUE, target),))

    def map(self, change: Callable[[Any], Any]) -> Pointer:
        """Changes each target that is not NULL."""
        return Pointer(tuple((when, target and change(target)) for when, target in self.choices))

    def moved(self, distance: Scalar) -> Pointer:
        if distance.value == 0:
            return self
        return self.map(lambda target: address_of(target).moved(distance))

    def choose(self, value: Callable[[Any], Scalar]) -> Scalar:
        result = value(self.choices[-1][1])
        for when, target in reversed(self.choices[:-1]):
            chosen = value(target)
            result = result if chosen == result else select(when, chosen, result)
        return result

    def targets(self) -> list[tuple[Scalar, Any]]:
        """The choices that can be followed."""
        if valid := [choice for choice in self.choices if choice[1] is not None]:
            return valid
        raise Unsupported("follows a pointer that is always NULL", "Set the pointer first.")


def for_each_choice(
    builder: Builder, choices: Sequence[tuple[Scalar, Any]], action: Callable[[Any], object]
) -> None:
    (when, target), *rest = choices
    builder.branch(
        when if rest else TRUE,
        lambda: action(target),
        lambda: for_each_choice(builder, rest, action),
    )


def address_of(target: Any) -> Address:
    if not isinstance(target, Address):
        raise Unsupported(
            "indexes a pointer to a single variable", "Declare the variable as a C array."
        )
    return target


@dataclass(frozen=True)
class Axis:
    source: int | None  # The array's axis that it runs along; None for a new axis.
    step: Scalar
    extent: Scalar


@dataclass(frozen=True)
class View:
    """A memoryview or a buffer: all of an array, or a slice of it."""

    origin: Address
    axes: tuple[Axis, ...]
    is_none: Callable[[], Scalar] = lambda: FALSE
    is_unset: Callable[[], Scalar] = lambda: FALSE
    owner: Object | None = None  # A buffer is a Python object too.

    def address(self, indexes: Sequence[Scalar]) -> Address:
        total = list(self.origin.indexes)
        for axis, at in zip(self.axes, indexes, strict=True):
            if axis.source is not None:
                total[axis.source] += at * axis.step
        return replace(self.origin, indexes=tuple(total))

    def stride(self, axis: Axis) -> Scalar:
        return ZERO if axis.source is None else self.origin.array.strides[axis.source] * axis.step

    def map(self, change: Callable[[Scalar], Scalar]) -> View:
        axes = tuple(Axis(a.source, change(a.step), change(a.extent)) for a in self.axes)
        return replace(self, origin=self.origin.map(change), axes=axes)

    def scalars(self) -> list[Scalar]:
        parts = [part for axis in self.axes for part in (axis.step, axis.extent)]
        return [*self.origin.indexes, self.origin.offset, *parts]


@dataclass(frozen=True)
class Object:
    """A Python object that the host can name, and the loop cannot change."""

    text: CText
    name: str = field(compare=False)


@dataclass(frozen=True)
class Table:
    """Something like `.shape`, which can only be indexed."""

    item: Callable[[Scalar], Scalar]


# A struct, a ctuple or a complex number is a dict of its members.
Record = dict[str, Any]
Value = Any


def object_of(value: Value) -> Value:
    """A buffer as the Python object that it is; anything else as it is."""
    return value.owner if isinstance(value, View) and value.owner else value
