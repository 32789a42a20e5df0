"""Makes variables and temporaries of any C type, and follows pointers."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from ..refusal import Unsupported, unsupported_type
from . import c_types
from .builder import Builder
from .host import Host
from .ir import ZERO, Scalar, cast, constant
from .places import Choice, Memory, Place, PointerCell, RecordCell, ScalarCell, ViewCell
from .values import Address, Array, Pointer, Value, View


@dataclass
class Storage:
    """Makes places. One is shared by a region and all the helpers that it inlines."""

    builder: Builder
    host: Host
    # Reads a pointer or a view that the host keeps in memory.
    load_from_host: Callable[[Address, Any], Value]
    keeps_order: bool  # No update of a float may be shared between iterations.
    scopes: list[list[Scalar]] = field(default_factory=list)  # The variables of each open frame.
    pointer_reads: list[tuple[PointerCell, int]] = field(default_factory=list)

    @property
    def depth(self) -> int:
        """How many helpers deep the lowering is."""
        return len(self.scopes) - 1

    @contextmanager
    def scope(self) -> Iterator[None]:
        """Starts the cells made within at zero, so that none seems to outlive an iteration."""
        self.scopes.append([])
        with self.builder.aside() as block:
            yield
        for variable in self.scopes.pop():
            self.builder.set(variable, constant(variable.type, 0))
        self.builder.splice(block)

    def _variables(self, hint: str) -> Callable[[str], Scalar]:
        """Makes variables of a given type, for a cell of the current scope."""
        scope = self.scopes[-1]

        def make(type: str) -> Scalar:
            scope.append(self.builder.variable(hint, type))
            return scope[-1]

        return make

    def cell(self, hint: str, ctype: Any) -> Place:
        """A new variable."""
        bare = c_types.bare(ctype)
        if c_types.is_scalar(ctype):
            return ScalarCell(self, self._variables(hint)(self.host.scalar_type(ctype)))
        if c_types.is_record(ctype):
            members = c_types.members(ctype).items()
            cells = {name: self.cell(f"{hint}.{name}", member) for name, (_, member) in members}
            return RecordCell(ctype, cells.__getitem__)
        if bare.is_ptr:
            return PointerCell(self, hint, ctype, self._variables(hint))
        if bare.is_memoryviewslice:
            return ViewCell(self.builder, hint, self._variables(hint))
        if bare.is_array or bare.is_struct_or_union:
            array = self.local_array(hint)
            self.builder.emit("allocate", array.name, self.host.size_of(ctype))
            return Memory(self, Address(array), ctype)
        raise unsupported_type(ctype)

    def local_array(self, hint: str) -> Array:
        array = Array(self.builder.name(hint))
        self.builder.arrays[array.name] = "local"
        return array

    def convert(self, value: Value, ctype: Any) -> Value:
        """C's implicit conversion."""
        bare = c_types.bare(ctype)
        if bare.is_complex:
            parts = value if isinstance(value, dict) else {"real": value, "imag": ZERO}
            return {name: self.convert(part, bare.real_type) for name, part in parts.items()}
        if isinstance(value, Scalar) != c_types.is_scalar(ctype):
            raise Unsupported("converts between a pointer and a number", "Use an index instead.")
        return self.host.convert(value, ctype) if isinstance(value, Scalar) else value

    def keep(self, value: Value, ctype: Any) -> Value:
        """The value as it is now, whatever is assigned later."""
        keep = self.builder.keep
        if isinstance(value, Scalar):
            return keep(value)
        if isinstance(value, View):
            return value.map(keep)
        if isinstance(value, Pointer):
            kept = value.map(lambda to: self._keep_address(to) if isinstance(to, Address) else to)
            return Pointer(tuple((keep(when), target) for when, target in kept.choices))
        if isinstance(value, dict):
            members = c_types.members(ctype)
            return {name: self._keep_member(value[name], members[name][1]) for name in value}
        return value

    def _keep_address(self, address: Address) -> Address:
        keep = self.builder.keep
        count, unit, remainder = address.in_units(8, 4, 2)
        indexes = tuple(map(keep, address.indexes))
        return Address(address.array, indexes, keep(count) * unit + remainder)

    def _keep_member(self, value: Value, ctype: Any) -> Value:
        if not c_types.bare(ctype).is_array:
            return self.keep(value, ctype)
        copy = self.cell("copy", ctype)
        copy.write(value)
        return copy.read()

    def element(self, pointer: Pointer, ctype: Any, at: Scalar = ZERO) -> Place:
        """`pointer[at]`, where it points to a `ctype`."""
        if not isinstance(pointer, Pointer):
            raise Unsupported("follows a pointer whose target is not known")
        if at.value != 0:
            pointer = pointer.moved(cast("i64", at) * self.host.size_of(ctype))
        places = [
            (when, Memory(self, to, ctype) if isinstance(to, Address) else to.seen_as(ctype))
            for when, to in pointer.targets()
        ]
        return places[0][1] if len(places) == 1 else Choice(self, places, ctype)

    def for_each_index(self, count: Scalar, action: Callable[[Scalar], object]) -> None:
        if count.value == 1:
            action(ZERO)
            return
        counter = self.builder.variable("k", "i64", "temp")
        with self.builder.inside("for", counter, ZERO, count, constant("i64", 1)):
            action(counter)
