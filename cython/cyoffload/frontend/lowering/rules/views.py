"""Indexing and slicing of memoryviews and buffers, with Cython's checks."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from ...refusal import Unsupported
from ..frame import Frame, check, expression, location
from ..ir import FALSE, ZERO, Scalar, apply, cast, index, is_signed, select
from ..places import Memory, Place
from ..values import Axis, Table, Value, View


@check("BufferIndexNode", "MemoryViewIndexNode")
def _find_element(frame: Frame, node: Any) -> None:
    view, ctype = frame.result(node.base), node.base.type
    wraps = frame.directives["wraparound"] and (not ctype.is_buffer or ctype.negative_indices)
    values = [frame.result(part) for part in node.indices]
    indexes, outside = [], []
    for part, value, axis in zip(node.indices, values, view.axes, strict=True):
        at = _wrapped(frame, value, axis.extent, wraps and part.type.signed)
        indexes.append(at)
        outside.append(_is_outside(at, axis.extent, value))
    if frame.directives["boundscheck"]:
        # Cython names the last axis that is out of bounds.
        for number, condition in reversed(list(enumerate(outside))):
            message = f"Out of bounds on buffer access (axis {number})"
            frame.fail_if(condition, node, "IndexError", message)
    frame.variables[node] = Memory(frame.storage, view.address(indexes), ctype.dtype)


@location("BufferIndexNode", "MemoryViewIndexNode")
def _element(frame: Frame, node: Any) -> Place:
    return frame.variables[node]


def _wrapped(frame: Frame, value: Scalar, extent: Scalar, wraps: bool) -> Scalar:
    builder, at = frame.builder, cast("i64", value)
    if not wraps or _cannot_be_negative(value):
        return builder.keep(at)
    if at.value is not None:
        return builder.keep(at + extent)
    at = builder.copy("index", at)
    builder.guard(at < 0, lambda: builder.set(at, at + extent))
    return at


def _cannot_be_negative(value: Scalar) -> bool:
    if value.value is not None:
        return bool(cast("i64", value).value >= 0)
    return not is_signed(value.type) and value.type != "u64"


def _is_outside(at: Scalar, extent: Scalar, value: Scalar) -> Scalar:
    return (FALSE if _cannot_be_negative(value) else at < 0) | (at >= extent)


@expression("MemoryViewSliceNode")
def _slice(frame: Frame, node: Any) -> Value:
    view: View = frame.result(node.base)
    if node.is_ellipsis_noop:
        return view
    # `indices` holds each index and each bound of a slice, in order.
    values = (cast("i64", frame.result(part)) for part in node.indices if not part.is_none)
    old_axes = enumerate(view.axes)
    starts, axes = [], []
    for part in node.original_indices:
        if part.is_none:
            axes.append(Axis(None, ZERO, index(1)))
            continue
        number, axis = next(old_axes)
        if part.is_slice:
            start, axis = _sliced(frame, part, values, number, axis)
            axes.append(axis)
        else:
            value = next(values)
            start = _wrapped(frame, value, axis.extent, frame.directives["wraparound"])
            if frame.directives["boundscheck"]:
                message = f"Index out of bounds (axis {number})"
                frame.fail_if(_is_outside(start, axis.extent, value), part, "IndexError", message)
        starts.append(start)
    return replace(view, origin=view.address(starts), axes=tuple(axes))


def _sliced(
    frame: Frame, part: Any, values: Iterator[Scalar], number: int, axis: Axis
) -> tuple[Scalar, Axis]:
    """Where a slice starts, and its axis. This is Cython's arithmetic, which is not Python's."""
    builder, extent = frame.builder, axis.extent
    bounds = (part.start, part.stop, part.step)
    start, stop, step = (None if bound.is_none else builder.keep(next(values)) for bound in bounds)
    if start is stop is step is None:
        return ZERO, axis
    step = step or index(1)
    frame.fail_if(step.eq(0), part, "ValueError", f"Step may not be zero (axis {number})")

    def clamped(bound: Scalar, highest: Scalar, too_high: Scalar) -> Scalar:
        result = builder.copy("bound", bound)
        builder.guard(too_high, lambda: builder.set(result, highest))
        builder.guard(bound < 0, lambda: builder.set(result, apply("max", bound + extent, 0)))
        return result

    last = select(step < 0, extent - 1, extent)
    start = clamped(start, last, start >= extent) if start else select(step < 0, last, ZERO)
    stop = clamped(stop, extent, stop > extent) if stop else select(step < 0, index(-1), extent)
    length = builder.keep(stop - start)
    if step.value != 1:
        length = length / step + cast("i64", apply("rem", length, step).ne(0))
    length = builder.copy("extent", length)
    builder.guard(length < 0, lambda: builder.set(length, ZERO))
    return start, Axis(axis.source, axis.step * step, length)


def attribute(view: View, name: str) -> Value:
    if name not in ("shape", "strides"):
        raise Unsupported(f"reads .{name} of a memoryview", "Read it before the loop.")
    items = [axis.extent if name == "shape" else view.stride(axis) for axis in view.axes]

    def item(at: Scalar) -> Scalar:
        if at.value is not None and at.value not in range(len(items)):
            raise Unsupported(f"reads .{name} past the view's last axis", "Use a valid axis.")
        result = items[-1]
        for number, known in enumerate(items[:-1]):
            result = select(at.eq(number), known, result)
        return result

    return Table(item)
