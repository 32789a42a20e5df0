"""What a region takes from the function around it, gives back to it, and assumes of it."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from . import c_types
from .builder import Builder
from .ir import Scalar, bits, cast, constant, index, is_float, is_signed

# C code as a sequence of strings and symbol table entries. An entry's C name is only settled
# while its function is being written.
CText = tuple[Any, ...]


def render(text: CText) -> str:
    return "".join(part if isinstance(part, str) else part.cname for part in text)


@dataclass(frozen=True)
class Role:
    """How a variable of the function matters outside the loop."""

    read_before: bool = True  # The loop may read the value that it had before.
    read_after: bool = True
    reduction: bool = False
    scratch: bool = False  # It is memory, or points to memory, that nothing reads afterwards.


@dataclass(frozen=True)
class Slot:
    value: CText
    type: str  # An IR type, or "address".
    role: Role
    assignment: tuple[CText, str] | None = None  # What goes before and after a result.


class Host:
    def __init__(self, builder: Builder, cplus: bool) -> None:
        self.builder = builder
        self.cplus = cplus
        self.slots: dict[str, Slot] = {}
        # Conditions in C, in order. Unless all hold, the original loop runs as it would have.
        self.assumptions: dict[CText, None] = {}
        self._inputs: dict[CText, Scalar] = {}

    def assume(self, *condition: Any) -> None:
        self.assumptions[condition] = None

    def input(self, hint: str, type: str, text: CText) -> Scalar:
        """The value of a C expression, read once before the launch."""
        if text not in self._inputs:
            self._inputs[text] = self.builder.variable(hint, type, "temp")
            self.slots[str(self._inputs[text])] = Slot(text, type, Role())
        return self._inputs[text]

    def variable(self, hint: str, slot: Slot) -> Scalar:
        variable = self.builder.variable(hint, slot.type)
        self.slots[str(variable)] = slot
        return variable

    def array(self, hint: str, declaration: str, address: CText) -> str:
        name = self.builder.name(hint)
        self.builder.arrays[name] = declaration
        self.slots[name] = Slot(address, "address", Role())
        return name

    def flags(self, name: str) -> str:
        if (slot := self.slots.get(name)) is None:
            return ""
        is_out = slot.role.read_after and name in self.builder.assigned
        flags = {"in": slot.role.read_before or is_out, "out": is_out}
        flags["reorder"] = slot.role.reduction and flags["in"]
        return "".join(f" {flag}" for flag, holds in flags.items() if holds)

    def scalar_type(self, ctype: Any) -> str:
        type = c_types.scalar_type(ctype, self.cplus)
        bare = c_types.bare(ctype)
        if names := c_types.extern_names(ctype):
            self._assume_type(f"(({names[0]})-1)", type)
            self._assume_sign(f"({names[0]})-1", type)
        elif bare.is_enum or bare.is_cpp_enum:
            self.assume(f"sizeof({bare.empty_declaration_code()}) == 4")
        elif bare.is_int and bare.rank == 0 and bare.signed == 1:
            self._assume_sign("(char)-1", type)
        return type

    def extern_value(self, entry: Any) -> Scalar:
        """An enumerator or an extern constant, whose declaration need not give its true type."""
        known = entry.enum_int_value
        if entry.visibility != "extern" and known is not None and abs(known) < 2**31:
            return constant("i32", known)
        declared = "i32" if entry.type.is_enum else None
        type = c_types.macro_type(entry.cname) or declared or self.scalar_type(entry.type)
        self._assume_type(f"({entry.cname})", type)
        if bits(type) >= 32:
            self._assume_sign(f"(1 ? 0 : ({entry.cname})) - 1", type)
        return self.input(entry.name, type, (entry,))

    def _assume_type(self, sample: str, type: str) -> None:
        self.assume(f"sizeof({sample}) == {bits(type) // 8}")
        self.assume(f"(1 ? 1 : {sample}) / 2 {'>' if is_float(type) else '<='} 0")

    def _assume_sign(self, minus_one: str, type: str) -> None:
        if not is_float(type):
            self.assume(f"{'!' if is_signed(type) else ''}({minus_one} > 0)")

    def assume_language(self) -> None:
        """For what differs between C and C++: complex numbers and overloads."""
        self.assume("CYOFFLOAD_CPLUS" if self.cplus else "!CYOFFLOAD_CPLUS")

    def size_of(self, ctype: Any) -> Scalar:
        """In bytes, as an `i64`."""
        if c_types.is_scalar(ctype):
            return index(bits(self.scalar_type(ctype)) // 8)
        if c_types.bare(ctype).is_void:
            return index(1)
        layout = c_types.layout(ctype, self.cplus)
        return self._known_to_c("size", f"sizeof({_name(ctype)})", layout and layout[0])

    def offset_of(self, ctype: Any, member: str) -> Scalar:
        layout = c_types.layout(ctype, self.cplus)
        if layout and c_types.bare(ctype).is_complex:
            return index(layout[2][member])
        text = f"offsetof({_name(ctype)}, {c_types.members(ctype)[member][0]})"
        return self._known_to_c("offset", text, layout and layout[2][member])

    def _known_to_c(self, hint: str, text: str, expected: int | None) -> Scalar:
        if expected is None:
            return self.input(hint, "i64", (text,))
        self.assume(f"{text} == {expected}")
        return index(expected)

    def convert(self, value: Scalar, ctype: Any) -> Scalar:
        """C's conversion. A truth value stays one, since it promotes to `int` wherever it goes."""
        type = self.scalar_type(ctype)
        return value if (value.type, type) == ("bool", "i32") else cast(type, value)


def _name(ctype: Any) -> str:
    return str(c_types.bare(ctype).empty_declaration_code())
