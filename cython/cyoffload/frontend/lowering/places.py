"""Where values are kept: IR variables, or memory."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cache
from typing import TYPE_CHECKING, Any

from ..refusal import Unsupported, unsupported_type
from . import c_types
from .builder import Builder
from .ir import Scalar, apply, bitcast, bits, cast, constant, is_float
from .values import Address, Array, Pointer, Value, View, for_each_choice

if TYPE_CHECKING:
    from .storage import Storage


class Place:
    def read(self) -> Value:
        raise NotImplementedError

    def write(self, value: Value) -> None:
        raise Unsupported("assigns a variable that must stay the same throughout the loop")

    def update(self, op: str, value: Scalar) -> None:
        """`place op= value`, for scalars and the operators of the IR's `update`."""
        old = self.read()
        type = c_types.common_type(old.type, value.type)
        self.write(apply(op, cast(type, old), cast(type, value)))

    def member(self, name: str) -> Place:
        return Fixed(self.read()[name])

    def pointer(self) -> Pointer:
        return Pointer.to(self)

    def seen_as(self, ctype: Any) -> Place:
        """This place, reached through a pointer to a `ctype`."""
        if c_types.is_scalar(ctype) != isinstance(self.read(), Scalar):
            raise _reinterpreted()
        return self


def _reinterpreted() -> Unsupported:
    return Unsupported(
        "reads a variable through a pointer to another type", "Declare it as a C array."
    )


@dataclass(eq=False)
class Fixed(Place):
    value: Value

    def read(self) -> Value:
        return self.value


@dataclass(eq=False)
class ScalarCell(Place):
    storage: Storage
    variable: Scalar
    type: str | None = None  # Set when its bits are seen as those of another type.

    def read(self) -> Value:
        return bitcast(self.type or self.variable.type, self.variable)

    def write(self, value: Value) -> None:
        if not isinstance(value, Scalar):
            raise Unsupported("converts a pointer to a number", "Use an index instead.")
        value = cast(self.type or self.variable.type, value)
        self.storage.builder.set(self.variable, bitcast(self.variable.type, value))

    def seen_as(self, ctype: Any) -> Place:
        super().seen_as(ctype)
        type = self.storage.host.scalar_type(ctype)
        if bits(type) != bits(self.variable.type):
            raise _reinterpreted()
        return self if type == (self.type or self.variable.type) else replace(self, type=type)


@dataclass(eq=False)
class RecordCell(Place):
    ctype: Any
    make_member: Callable[[str], Place]  # Called at a member's first use.
    cells: dict[str, Place] = field(default_factory=dict)

    def read(self) -> Value:
        return {name: self.member(name).read() for name in c_types.members(self.ctype)}

    def write(self, value: Value) -> None:
        for name, part in value.items():
            self.member(name).write(part)

    def member(self, name: str) -> Place:
        if name not in self.cells:
            self.cells[name] = self.make_member(name)
        return self.cells[name]

    def seen_as(self, ctype: Any) -> Place:
        if not c_types.bare(ctype).same_as(c_types.bare(self.ctype)):
            raise _reinterpreted()
        return self


class PointerCell(Place):
    """Variables for the parts of an address, and one that says which target they belong to."""

    def __init__(
        self, storage: Storage, name: str, ctype: Any, variable: Callable[[str], Scalar]
    ) -> None:
        self.storage, self.name, self.depth = storage, name, storage.depth
        layout = c_types.layout(c_types.bare(ctype).base_type, storage.host.cplus)
        self.alignment = layout[1] if layout else 1
        self.selector = variable("i32")
        self.part = cache(lambda _position: variable("i64"))
        self.targets: list[Any] = []

    def read(self) -> Value:
        if not self.targets:
            raise Unsupported(
                f"may read the pointer {self.name} before an iteration sets it",
                "Set it at the start of each iteration.",
            )
        self.storage.pointer_reads.append((self, len(self.targets)))
        numbered = enumerate(self.targets)
        return Pointer(tuple((self.selector.eq(number), target) for number, target in numbered))

    def write(self, value: Value) -> None:
        if not isinstance(value, Pointer):
            raise Unsupported(f"sets the pointer {self.name} to something that cannot be followed")
        for_each_choice(self.storage.builder, value.choices, self._point_to)

    def seen_as(self, ctype: Any) -> Place:
        if not c_types.bare(ctype).is_ptr:
            raise _reinterpreted()
        return self

    def _point_to(self, target: Any) -> None:
        builder = self.storage.builder
        if isinstance(target, Address):
            self._hold(target.array)
            count, unit, remainder = target.in_units(self.alignment)
            parts = [builder.keep(part) for part in (count, *target.indexes)]
            own = [self.part(position) for position in range(len(parts))]
            for variable, part in zip(own, parts, strict=True):
                builder.set(variable, part)
            target = Address(target.array, tuple(own[1:]), own[0] * unit + remainder)
        if target not in self.targets:
            self.targets.append(target)
        builder.set(self.selector, constant("i32", self.targets.index(target)))

    def _hold(self, array: Array) -> None:
        # One `local` array stands for every allocation of one call of malloc in the source.
        if self.depth <= array.loop_depth:
            array.holders.add(self)
            if len(array.holders) > 1:
                raise Unsupported(
                    "may keep memory from an earlier turn of an inner loop",
                    "Allocate it once, before the inner loop.",
                )


@dataclass(eq=False)
class ViewCell(Place):
    builder: Builder
    name: str
    variable: Callable[[str], Scalar]
    view: View | None = None

    def read(self) -> Value:
        if self.view is None:
            raise Unsupported(f"may read the view {self.name} before it is set", "Set it first.")
        return self.view

    def write(self, value: Value) -> None:
        if not isinstance(value, View):
            raise Unsupported(f"sets the view {self.name} from a Python object")
        self.view = self.view or value.map(lambda _: self.variable("i64"))
        if _shape_of(self.view) != _shape_of(value):
            raise Unsupported(
                f"sets the view {self.name} to slices of different arrays",
                "Use a separate variable for each.",
            )
        parts = value.map(self.builder.keep).scalars()
        for variable, part in zip(self.view.scalars(), parts, strict=True):
            self.builder.set(variable, part)


def _shape_of(view: View) -> tuple[Array, list[int | None]]:
    return view.origin.array, [axis.source for axis in view.axes]


@dataclass(eq=False)
class Memory(Place):
    storage: Storage
    address: Address
    ctype: Any

    def _stored_type(self) -> str:
        type = self.storage.host.scalar_type(self.ctype)
        return "u8" if type == "bool" else type

    def read(self) -> Value:
        bare = c_types.bare(self.ctype)
        if c_types.is_scalar(self.ctype):
            item = self.storage.builder.variable("t", self._stored_type(), "temp")
            self.storage.builder.emit("load", item, self.address)
            return self.storage.host.convert(item, self.ctype)
        if c_types.is_record(self.ctype):
            return {name: self.member(name).read() for name in c_types.members(self.ctype)}
        if bare.is_array:
            return self.pointer()
        if bare.is_ptr or bare.is_memoryviewslice:
            return self.storage.load_from_host(self.address, self.ctype)
        raise unsupported_type(self.ctype)

    def write(self, value: Value) -> None:
        storage, bare = self.storage, c_types.bare(self.ctype)
        if c_types.is_scalar(self.ctype):
            item = cast(self._stored_type(), storage.convert(value, self.ctype))
            storage.builder.emit("store", self.address, item)
        elif c_types.is_record(self.ctype):
            for name, part in value.items():
                self.member(name).write(part)
        elif bare.is_array and (length := c_types.array_length(bare)) is not None:
            storage.for_each_index(
                constant("i64", length),
                lambda at: storage.element(self.pointer(), bare.base_type, at).write(
                    storage.element(value, bare.base_type, at).read()
                ),
            )
        else:
            raise Unsupported(
                f"stores a {self.ctype} in memory", "Store an index, or keep it in a variable."
            )

    def update(self, op: str, value: Scalar) -> None:
        type = self.storage.host.scalar_type(self.ctype)
        if type == "bool" or (self.storage.keeps_order and is_float(type)):
            super().update(op, value)
        else:
            value = cast(c_types.common_type(type, value.type), value)
            self.storage.builder.emit("update", op, type, self.address, value)

    def member(self, name: str) -> Place:
        address = self.address.moved(self.storage.host.offset_of(self.ctype, name))
        return Memory(self.storage, address, c_types.members(self.ctype)[name][1])

    def pointer(self) -> Pointer:
        return Pointer.to(self.address)


@dataclass(eq=False)
class Choice(Place):
    """What a pointer with several possible targets points to."""

    storage: Storage
    places: list[tuple[Scalar, Any]]
    ctype: Any

    def _each(self, action: Callable[[Place], object]) -> None:
        for_each_choice(self.storage.builder, self.places, action)

    def read(self) -> Value:
        if c_types.bare(self.ctype).is_array:
            return self.pointer()
        result = self.storage.cell("item", self.ctype)
        self._each(lambda place: result.write(place.read()))
        return result.read()

    def write(self, value: Value) -> None:
        self._each(lambda place: place.write(value))

    def update(self, op: str, value: Scalar) -> None:
        self._each(lambda place: place.update(op, value))

    def member(self, name: str) -> Place:
        places = [(when, place.member(name)) for when, place in self.places]
        return Choice(self.storage, places, c_types.members(self.ctype)[name][1])

    def pointer(self) -> Pointer:
        return Pointer(tuple((when, at.pointer().choices[0][1]) for when, at in self.places))
