"""Assignments to a whole slice inside a loop, and memmove."""

import math
from collections.abc import Callable
from typing import Any

from ...refusal import Unsupported
from ..frame import Frame, location
from ..ir import ZERO, Scalar, index
from ..places import Memory, Place
from ..values import Address, Axis, Pointer, Value, View

Locate = Callable[[list[Scalar]], Place]


def for_each_element(
    frame: Frame, extents: list[Scalar], action: Callable[[list[Scalar]], object]
) -> None:
    if not extents:
        action([])
        return
    frame.storage.for_each_index(
        extents[0],
        lambda at: for_each_element(frame, extents[1:], lambda rest: action([at, *rest])),
    )


def move(frame: Frame, extents: list[Scalar], ctype: Any, source: Locate, target: Locate) -> None:
    """Copies by way of a buffer, since the two sides may overlap."""
    buffer = frame.storage.local_array("buffer")
    frame.builder.emit("allocate", buffer.name, math.prod(extents, start=frame.host.size_of(ctype)))

    def staged(indexes: list[Scalar]) -> Place:
        position = ZERO
        for at, extent in zip(indexes, extents, strict=True):
            position = position * extent + at
        return frame.storage.element(Pointer.to(Address(buffer)), ctype, position)

    for_each_element(frame, extents, lambda at: staged(at).write(source(at).read()))
    for_each_element(frame, extents, lambda at: target(at).write(staged(at).read()))


def elements(frame: Frame, view: View, ctype: Any) -> Locate:
    return lambda indexes: Memory(frame.storage, view.address(indexes), ctype)


def broadcast(frame: Frame, source: View, extents: list[Scalar]) -> View:
    if (missing := len(extents) - len(source.axes)) < 0:
        raise Unsupported("copies a slice into one with fewer axes", "Index the extra axes.")
    own = zip(source.axes, extents[missing:], strict=True)
    axes = [Axis(None, ZERO, index(1))] * missing + [_stretched(frame, *pair) for pair in own]
    return View(source.origin, tuple(axes))


def _stretched(frame: Frame, axis: Axis, extent: Scalar) -> Axis:
    if axis.extent == extent:
        return axis
    builder = frame.builder
    step = builder.copy("step", axis.step)
    differs = (axis.extent < extent) | (axis.extent > extent)
    # The error's message holds both extents, so the original loop raises it.
    builder.guard(
        differs,
        lambda: builder.branch(
            axis.extent.eq(1), lambda: builder.set(step, ZERO), lambda: builder.emit("leave")
        ),
    )
    return Axis(axis.source, step, extent)


class _WholeSlice(Place):
    def __init__(self, frame: Frame, node: Any) -> None:
        self.frame, self.ctype = frame, node.type.dtype
        self.view: View = frame.result(node)

    def write(self, value: Value) -> None:
        frame, target = self.frame, elements(self.frame, self.view, self.ctype)
        extents = [axis.extent for axis in self.view.axes]
        if isinstance(value, View):
            source = elements(frame, broadcast(frame, value, extents), self.ctype)
            move(frame, extents, self.ctype, source, target)
        else:
            value = frame.keep(value, self.ctype)
            for_each_element(frame, extents, lambda indexes: target(indexes).write(value))


@location("SliceIndexNode")
def _whole_array(frame: Frame, node: Any) -> Place:
    """The `a[:]` to which Cython turns the target of an assignment to a C array."""
    if node.start or node.stop or not node.base.type.is_array or node.type.is_pyobject:
        raise Unsupported("slices a C array or a pointer", "Use its elements in a loop.")
    return frame.place(node.base)


@location("MemoryCopyScalar", "MemoryCopySlice")
def _whole_slice(frame: Frame, node: Any) -> Place:
    return _WholeSlice(frame, node.dst)
