"""The places that a loop shares with the code around it: variables, attributes and their memory."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial
from itertools import combinations
from typing import Any

from ..refusal import Unsupported, unsupported_type
from ..tree import function_name
from . import c_types
from .builder import Builder
from .host import CText, Host, Role, Slot
from .ir import TRUE, ZERO, Scalar, index
from .places import Fixed, Memory, Place, PointerCell, RecordCell, ScalarCell
from .storage import Storage
from .usage import Usage
from .values import Address, Array, Axis, Function, Object, Pointer, Value, View


@dataclass(frozen=True)
class Named:
    """Something that the host can name in C."""

    hint: str
    text: CText
    ctype: Any
    role: Role
    attribute: tuple[str, ...] = ()  # The path to it from a Python object, if it is in one.

    def member(self, name: str) -> Named:
        cname, ctype = c_types.members(self.ctype)[name]
        text = (*self.text, f".{cname}")
        if c_types.bare(self.ctype).is_complex:
            text = (f"__Pyx_C{name.upper()}(", *self.text, ")")
        attribute = self.attribute and (*self.attribute, name)
        return Named(f"{self.hint}.{name}", text, ctype, self.role, attribute)


class Outside:
    def __init__(self, builder: Builder, host: Host, usage: Usage) -> None:
        self.builder, self.host, self.usage = builder, host, usage
        self.storage = Storage(builder, host, self._load, usage.keeps_order)
        self._places: dict[Any, Place] = {}
        self._escaped: list[CText] = []
        self._attributes: list[tuple[Named, Scalar]] = []

    def variable(self, entry: Any) -> Place:
        if entry not in self._places:
            self._places[entry] = self._variable(entry)
        return self._places[entry]

    def _variable(self, entry: Any) -> Place:
        ctype, role = entry.type, self.usage.role(entry)
        if entry.is_pyglobal or entry.is_builtin or not (entry.is_variable or entry.is_const):
            raise unsupported_type(ctype)
        if c_types.is_scalar(ctype) and (entry.visibility == "extern" or entry.is_const):
            return Fixed(self.host.extern_value(entry))
        if c_types.bare(ctype).is_ptr and entry in self.usage.privates:
            return self._private_pointer(entry, role)
        if ctype.is_buffer:
            return Fixed(self._buffer(entry))
        if (view := self.usage.view_behind(entry)) is not None:
            return Fixed(self._pointer_into(self.variable(view).read(), entry))
        return self._root(entry, Named(entry.name, (entry,), ctype, role))

    def _pointer_into(self, view: View, entry: Any) -> Pointer:
        """Seen as part of its view, a pointer has known bounds wherever data sends it."""
        size = self.host.size_of(c_types.bare(entry.type).base_type).value
        data = self.host.slots[view.origin.array.name].value
        distance = ("((size_t)", entry, " - (size_t)", *data, ")")
        count: CText = (*distance, f" / {size}")
        elements: CText = ("(size_t)1",)
        for axis in view.axes:
            elements += (" * (size_t)", *self.host.slots[str(axis.extent)].value)
        self.host.assume(*distance, f" % {size} == 0 && ", *count, " <= ", *elements)
        return Pointer.to(view.origin.moved(self.host.input(entry.name, "i64", count) * size))

    def _private_pointer(self, entry: Any, role: Role) -> Place:
        if role.read_after or (role.read_before and self.usage.is_assigned(entry)):
            raise Unsupported(
                f"sets the pointer {entry.name}, which outlives an iteration",
                "Give the loop a pointer variable of its own, and set it in each iteration.",
            )
        if role.read_before:  # It may hold what an earlier iteration left in it.
            variable = partial(self.builder.variable, entry.name)
            return PointerCell(self.storage, entry.name, entry.type, variable)
        return self.storage.cell(entry.name, entry.type)

    def attribute(self, owner: Object, node: Any) -> Place:
        key = (owner, node.attribute)
        if key not in self._places:
            self.assume_present(owner)
            struct = c_types.bare(node.obj.type).empty_declaration_code()
            text = (f"(({struct})", *owner.text, f")->{node.member}")
            hint = f"{owner.name}.{node.attribute}"
            named = Named(hint, text, node.entry.type, Role(), (node.attribute,))
            self._places[key] = self._root(node.entry, named)
        return self._places[key]

    def computed(self, named: Named) -> Value:
        """The value of a C expression that the loop cannot change."""
        if named.text not in self._places:
            self._places[named.text] = self.place(named)
        return self._places[named.text].read()

    def assume_present(self, owner: Object) -> None:
        self.host.assume(*owner.text, " != NULL")
        self.host.assume("(PyObject*)", *owner.text, " != Py_None")

    def _root(self, entry: Any, named: Named) -> Place:
        is_plain = c_types.is_scalar(named.ctype) or c_types.is_record(named.ctype)
        if is_plain and self.usage.escapes(entry):
            self._escaped.append(named.text)
        return self.place(named)

    def place(self, named: Named, assignment: tuple[CText, str] | None = None) -> Place:
        ctype, bare = named.ctype, c_types.bare(named.ctype)
        if c_types.is_scalar(ctype):
            assignment = assignment or ((*named.text, " = "), "")
            slot = Slot(named.text, self.host.scalar_type(ctype), named.role, assignment)
            variable = self.host.variable(named.hint, slot)
            if named.attribute and not assignment[1]:
                self._attributes.append((named, variable))
            return ScalarCell(self.storage, variable)
        if c_types.is_record(ctype):
            return RecordCell(ctype, lambda name: self._member(named, name))
        if bare.is_array or bare.is_struct_or_union:
            return Memory(self.storage, Address(self._whole(named)), ctype)
        if bare.is_ptr:
            return Fixed(self.pointer(named))
        if bare.is_memoryviewslice:
            return Fixed(self._memoryview(named))
        if bare.is_pyobject:
            return Fixed(Object(named.text, named.hint))
        raise unsupported_type(ctype)

    def _member(self, record: Named, name: str) -> Place:
        if not c_types.bare(record.ctype).is_complex:
            return self.place(record.member(name))
        setter = (f"__Pyx_SET_C{name.upper()}(", *record.text, ", ")
        return self.place(record.member(name), (setter, ")"))

    def _array(self, named: Named, declaration: str, address: CText, **rest: Any) -> Array:
        declaration += " dead" if named.role.scratch else ""
        return Array(
            self.host.array(named.hint, declaration, address), host_address=address, **rest
        )

    def _whole(self, named: Named) -> Array:
        size = c_types.layout(named.ctype, self.host.cplus) and self.host.size_of(named.ctype).value
        return self._array(named, f"view {size} () ()" if size else "pointer", ("&", *named.text))

    def pointer(self, named: Named) -> Pointer:
        target = c_types.bare(c_types.bare(named.ctype).base_type)
        if target.is_cfunction:
            return self._function_pointer(named)
        return Pointer.to(Address(self._array(named, "pointer", named.text, may_be_null=True)))

    def _function_pointer(self, named: Named) -> Pointer:
        """One of the functions whose address this module takes. A launch checks that it is."""
        entries = self.usage.module.functions_as_values
        entries = [entry for entry in entries if named.ctype.assignable_from(entry.type)]
        if not entries:
            raise Unsupported(
                f"calls through {named.hint}, which points to no function of this module",
                "Call a cdef function of this module.",
            )
        choices, known = [], ("!", *named.text)
        for entry in entries:
            name = function_name(entry)
            test = (*named.text, f" == ({named.ctype.empty_declaration_code()}){name}")
            chosen = self.host.input(f"{named.hint}={entry.name}", "bool", test)
            choices.append((chosen, Function(name, entry.name)))
            known += (" || ", *test)
        self.host.assume(*known)
        return Pointer((*choices, (TRUE, None)))

    def _load(self, address: Address, ctype: Any) -> Value:
        """The loop cannot store pointers, so the host can read one at a fixed address."""
        array, offset = address.array, address.offset
        is_fixed = offset.value is not None or str(offset) in self.host.slots
        if array.host_address is None or address.indexes or not is_fixed or offset.op == "var":
            raise Unsupported(
                "reads a pointer from an array", "Use one array and offsets into it instead."
            )
        if array.may_be_null:
            self.host.assume(*array.host_address, " != NULL")
        slot = self.host.slots.get(str(offset))
        distance = slot.value if slot else (str(offset.value),)
        cast = f"(*({ctype.declaration_code('(*)')})((char*)"
        text = (cast, *array.host_address, " + ", *distance, "))")
        return self.computed(Named(f"{array.name}.to", text, ctype, Role()))

    def _memoryview(self, named: Named) -> View:
        ctype, text = c_types.bare(named.ctype), named.text
        if any(access != "direct" for access, _ in ctype.axes):
            raise _indirect(named)
        packed = [packing == "contig" for _, packing in ctype.axes]
        view = self._view(named, (*text, ".data"), text, (".shape[{}]", ".strides[{}]"), packed)
        owner = ("(PyObject*)", *text, ".memview")
        return replace(
            view,
            is_none=lambda: self.host.input(f"{named.hint}.none", "bool", (*owner, " == Py_None")),
            is_unset=lambda: self.host.input(f"{named.hint}.unset", "bool", ("!", *owner)),
        )

    def _buffer(self, entry: Any) -> View:
        ctype, text = entry.type, (entry.buffer_aux.buflocal_nd_var,)
        named = Named(entry.name, text, ctype, Role())
        if ctype.mode == "full":
            raise _indirect(named)
        self.host.assume(entry, " != NULL")
        packed_axis = {"c": ctype.ndim - 1, "fortran": 0}.get(ctype.mode)
        view = self._view(
            named,
            (*text, ".rcbuffer->pybuffer.buf"),
            text,
            (".diminfo[{}].shape", ".diminfo[{}].strides"),
            [axis == packed_axis for axis in range(ctype.ndim)],
        )
        return replace(view, owner=Object((entry,), entry.name))

    def _view(
        self, named: Named, data: CText, text: CText, fields: tuple[str, str], packed: list[bool]
    ) -> View:
        def read(hint: str, field: str, axis: int) -> Scalar:
            return self.host.input(f"{named.hint}.{hint}{axis}", "i64", (*text, field.format(axis)))

        axes, size = range(len(packed)), self._item_size(named)
        extents = [read("shape", fields[0], axis) for axis in axes]
        strides = tuple(size if packed[axis] else read("stride", fields[1], axis) for axis in axes)
        origin = Address(self.strided(named, data, extents, strides), (ZERO,) * len(packed))
        return View(origin, tuple(Axis(axis, index(1), extents[axis]) for axis in axes))

    def strided(
        self, named: Named, data: CText, extents: list[Scalar], strides: tuple[Scalar, ...]
    ) -> Array:
        """The items of the view that is `named`, laid out in this way."""
        shape = " ".join(f"({' '.join(map(str, part))})" for part in (extents, strides))
        declaration = f"view {self._item_size(named).value} {shape}"
        return self._array(named, declaration, data, strides=strides)

    def _item_size(self, view: Named) -> Scalar:
        item = c_types.bare(view.ctype).dtype
        size = self.host.size_of(item)
        if size.value is None:
            raise Unsupported(
                f"uses a view of {item}, whose layout only the C compiler knows",
                "Declare the struct in Cython, or pass a pointer.",
            )
        return size

    def distinctions(self) -> list[CText]:
        """Conditions in C under which no variable that the IR holds by value has a second name."""
        addresses = [slot.value for slot in self.host.slots.values() if slot.type == "address"]
        conditions: list[CText] = [
            ("(size_t)", *address, " - (size_t)&", *variable, " >= sizeof(", *variable, ")")
            for variable in self._escaped
            for address in addresses
        ]
        for (a, first), (b, second) in combinations(self._attributes, 2):
            if a.attribute == b.attribute and {str(first), str(second)} & self.builder.assigned:
                conditions.append(("(void*)&", *a.text, " != (void*)&", *b.text))
        return conditions


def _indirect(named: Named) -> Unsupported:
    return Unsupported(
        f"uses {named.hint}, whose axes may be indirect", "Declare it as strided or contiguous."
    )
