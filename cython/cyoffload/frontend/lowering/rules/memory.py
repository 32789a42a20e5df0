"""malloc, memset and the copies. For the analysis, they work on whole elements where they can."""

from typing import Any

from Cython.Compiler import PyrexTypes

from ...refusal import Unsupported
from ...tree import kind, walk, without_casts
from .. import c_types
from ..frame import Frame
from ..ir import Scalar, bitcast, bits, cast, constant, split
from ..values import Address, Pointer, Value
from .bulk import Locate, for_each_element, move
from .library import function

_BYTE = PyrexTypes.c_uchar_type


@function(r"(m|c)alloc|PyMem_Raw(M|C)alloc")
def _allocate(frame: Frame, node: Any, name: str, operands: list[Value]) -> Value:
    size = cast("u64", operands[0])
    size = size * cast("u64", operands[1]) if len(operands) > 1 else size
    array = frame.allocations.get(node) or frame.storage.local_array("allocated")
    frame.allocations[node] = array
    callers = frame.callers()
    in_loop = [n for n, at in enumerate(reversed(callers)) if any(j.leave for j in at.loops)]
    array.loop_depth = max(in_loop, default=-1)
    frame.builder.emit("allocate", array.name, cast("i64", size))
    pointer = Pointer.to(Address(array))
    if len(operands) > 1:
        sized = (part.arg_type for part in walk(node) if kind(part) == "SizeofTypeNode")
        _fill(frame, pointer, next(sized, _BYTE), constant("u8", 0), size)
    return pointer


@function("memset")
def _memset(frame: Frame, node: Any, name: str, operands: list[Value]) -> Value:
    pointer = frame.keep(operands[0], node.type)
    _fill(frame, pointer, _pointee(node.args[0]), cast("u8", operands[1]), operands[2])
    return pointer


@function("memcpy|memmove")
def _copy(frame: Frame, node: Any, name: str, operands: list[Value]) -> Value:
    target, source = (frame.keep(pointer, node.type) for pointer in operands[:2])
    ctype, count = _elements(frame, _pointee(node.args[0]), operands[2])

    def elements(pointer: Pointer) -> Locate:
        return lambda indexes: frame.storage.element(pointer, ctype, *indexes)

    to, of = elements(target), elements(source)
    if name == "memmove":
        move(frame, [frame.builder.keep(count)], ctype, of, to)
    else:
        for_each_element(frame, [count], lambda at: to(at).write(of(at).read()))
    return target


def _pointee(argument: Any) -> Any:
    ctype = c_types.bare(without_casts(argument).type)
    ctype = ctype.base_type if ctype.is_ptr or ctype.is_array else _BYTE
    while c_types.bare(ctype).is_array:
        ctype = c_types.bare(ctype).base_type
    return ctype


def _fill(frame: Frame, pointer: Pointer, ctype: Any, byte: Scalar, size: Scalar) -> None:
    ctype, count = _elements(frame, ctype, size)
    value = _repeated(frame, ctype, frame.builder.keep(byte))
    element = frame.storage.element
    frame.storage.for_each_index(count, lambda at: element(pointer, ctype, at).write(value))


def _repeated(frame: Frame, ctype: Any, byte: Scalar) -> Value:
    if c_types.is_record(ctype):
        members = c_types.members(ctype).items()
        return {name: _repeated(frame, member, byte) for name, (_, member) in members}
    if not c_types.is_scalar(ctype):
        raise Unsupported(f"fills a {ctype} byte by byte", "Assign its members instead.")
    type = frame.host.scalar_type(ctype)
    return bitcast(type, cast(f"u{bits(type)}", cast("u64", byte) * 0x0101010101010101))


def _elements(frame: Frame, ctype: Any, size: Scalar) -> tuple[Any, Scalar]:
    """`size` bytes as a number of `ctype` if they are plainly that, else as bytes."""
    if _has_no_gaps(frame, ctype):
        parts = split(cast("u64", size), frame.host.size_of(ctype).value)
        if parts and parts[1] == 0:
            return ctype, parts[0]
    return _BYTE, cast("i64", size)


def _has_no_gaps(frame: Frame, ctype: Any) -> bool:
    if not c_types.is_record(ctype):
        return c_types.is_scalar(ctype)
    members = [member for _, member in c_types.members(ctype).values()]
    if not all(_has_no_gaps(frame, member) for member in members):
        return False
    size = frame.host.size_of(ctype).value
    return bool(size == sum(frame.host.size_of(member).value or 0 for member in members))
