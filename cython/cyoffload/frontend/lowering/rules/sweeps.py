"""The elements of a whole-slice expression, and such an expression inside a loop."""

from collections.abc import Callable
from typing import Any

from Cython.Compiler import PyrexTypes

from ...tree import kind, walk
from ..frame import Frame, control, location, statement
from ..ir import ZERO, Scalar, apply, call, cast, constant, is_float, is_nan, select
from ..places import Fixed, Place
from ..values import Value
from .bulk import broadcast, elements, for_each_element, move

# The C variables that hold these, each followed by its number.
ITEM, UNIFORM = "__pyx_offload_item", "__pyx_offload_uniform"

# Where `min` and `max` start, in the IR's types.
_IDENTITIES = {
    "min": {"f64": float("inf"), "i64": 2**63 - 1, "u64": 2**64 - 1},
    "max": {"f64": float("-inf"), "i64": -(2**63), "u64": 0},
}


@location("Item", "Uniform")
def _placeholder(frame: Frame, node: Any) -> Place:
    return frame.variables[node.prefix, node.number]


def items_read(sweep: Any) -> list[int]:
    return sorted({node.number for node in walk(sweep.value) if kind(node) == "Item"})


def element(frame: Frame, sweep: Any, places: list[Place]) -> Value:
    """The sweep's value where its views are at these places. Its uniforms must be bound."""
    for number in items_read(sweep):
        frame.variables[ITEM, number] = Fixed(places[number].read())
    return frame.keep(frame.value(sweep.value), (sweep if sweep.fold else sweep.value).type)


def fold(sweep: Any, value: Value, total: Place, saw_nan: Place) -> None:
    if isinstance(value, dict):
        for name, part in value.items():
            total.member(name).update("add", part)
    elif sweep.fold == "sum":
        total.update("add", value)
    elif is_float(value.type):
        total.write(call(f"f{sweep.fold}", total.read(), value))
        saw_nan.update("or", cast("i32", is_nan(value)))
    else:
        total.write(apply(sweep.fold, total.read(), value))


def _line_up(
    frame: Frame, sweep: Any
) -> tuple[list[Scalar], Callable[[list[Scalar]], list[Place]]]:
    """The extents, and the views' places at given indexes. Other shapes are left to the module."""
    views = [frame.keep(frame.value(view), view.type) for view in sweep.views]
    uniforms = [frame.keep(frame.value(uniform), uniform.type) for uniform in sweep.uniforms]
    for number, value in enumerate(uniforms):
        frame.variables[UNIFORM, number] = Fixed(value)
    model = max(views, key=lambda view: len(view.axes)) if sweep.fold else views[0]
    extents = [axis.extent for axis in model.axes]
    locators = [
        elements(frame, broadcast(frame, view, extents), node.type.dtype)
        for view, node in zip(views, sweep.views, strict=True)
    ]
    return extents, lambda indexes: [locate(indexes) for locate in locators]


@statement("SliceAssignment")
def _assignment(frame: Frame, node: Any) -> None:
    extents, places = _line_up(frame, node)
    move(
        frame,
        extents,
        node.value.type,
        lambda indexes: Fixed(element(frame, node, places(indexes))),
        lambda indexes: places(indexes)[0],
    )


@control("SliceReduction")
def _reduction(frame: Frame, node: Any) -> Value:
    builder, storage = frame.builder, frame.storage
    extents, places = _line_up(frame, node)
    total, saw_nan = storage.cell("total", node.type), storage.cell("nan", PyrexTypes.c_int_type)
    saw_nan.write(ZERO)
    if node.fold == "sum":
        total.write(storage.convert(ZERO, node.type))
    else:
        type = frame.host.scalar_type(node.type)
        total.write(constant(type, _IDENTITIES[node.fold][type]))
        for extent in extents:
            builder.guard(extent <= 0, lambda: builder.emit("leave"))
    for_each_element(
        frame, extents, lambda at: fold(node, element(frame, node, places(at)), total, saw_nan)
    )
    result = frame.keep(total.read(), node.type)
    if node.fold != "sum" and is_float(result.type):
        return select(saw_nan.read().ne(0), constant("f64", float("nan")), result)
    return result
