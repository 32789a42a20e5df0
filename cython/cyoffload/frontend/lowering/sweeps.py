"""Lowers a whole-slice expression to a nest of loops, one for each axis."""

from typing import Any

from Cython.Compiler import PyrexTypes

from ..tree import Module, Site, walk
from . import TRIPS, Lowered, finished
from .builder import Builder
from .frame import Frame, Shared
from .host import Host, Role
from .ir import ZERO, Scalar, index
from .outside import Named, Outside
from .places import Fixed, Memory, Place
from .rules.sweeps import UNIFORM, element, fold
from .usage import Usage
from .values import Address, Array

# The C variables of a sweep.
SWEEP, OPERANDS = "__pyx_offload_sweep", "__pyx_offload_operands"
TOTAL, SAW_NAN = "__pyx_offload_total", "__pyx_offload_saw_nan"


def extent(sweep: Any, rank: int, axis: int) -> str:
    """In C. A nest of a lower rank than the sweep's walks its last axes."""
    return f"{SWEEP}.extents[{sweep.rank - rank + axis}]"


def stride(sweep: Any, rank: int, axis: int, operand: int) -> str:
    return f"{OPERANDS}[{operand}].strides[{sweep.rank - rank + axis}]"


class _NoLocals(Usage):
    """A sweep sets no variable of the function around it."""

    def __init__(self, site: Site, module: Module) -> None:
        self.site, self.module, self.privates = site, module, {}
        self.inside = set(walk(site.node.value))

    def role(self, entry: Any) -> Role:
        return Role()

    def exposes_variables(self, exception: str) -> bool:
        return False


def lower_sweep(site: Site, module: Module, rank: int, options: list[str], cplus: bool) -> Lowered:
    sweep, builder = site.node, Builder()
    host = Host(builder, cplus)
    outside = Outside(builder, host, _NoLocals(site, module))
    frame = Frame(Shared(outside, sweep.pos[0]), site.directives)
    extents = [host.input("trips", "i64", (TRIPS,))]
    extents += [host.input("extent", "i64", (extent(sweep, rank, a),)) for a in range(1, rank)]
    arrays = [_array(frame, sweep, extents, number) for number in range(len(sweep.views))]
    for node in walk(sweep.value):
        if getattr(node, "prefix", None) == UNIFORM:
            named = Named("value", (node.calculate_result_code(),), node.type, Role())
            frame.variables[UNIFORM, node.number] = Fixed(outside.computed(named))

    def nest(counters: tuple[Scalar, ...]) -> None:
        if len(counters) < rank:
            counter = builder.variable("k", "i64", "temp")
            with builder.inside("for", counter, ZERO, extents[len(counters)], index(1)):
                nest((*counters, counter))
            return
        places: list[Place] = [
            Memory(frame.storage, Address(array, counters), view.type.dtype)
            for array, view in zip(arrays, sweep.views, strict=True)
        ]
        with frame.storage.scope():
            builder.mark_line(sweep.pos[1])
            value = element(frame, sweep, places)
            if sweep.fold:
                total = outside.place(Named("total", (TOTAL,), sweep.type, Role(reduction=True)))
                flag = Named("saw_nan", (SAW_NAN,), PyrexTypes.c_int_type, Role(reduction=True))
                fold(sweep, value, total, outside.place(flag))
            else:
                places[0].write(value)

    nest(())
    return finished(frame, options, sets_target=False)


def _array(frame: Frame, sweep: Any, extents: list[Scalar], number: int) -> Array:
    rank, view = len(extents), sweep.views[number]
    name = next(
        (node.name for node in walk(view) if node.type.is_memoryviewslice and node.is_name), "view"
    )
    strides = tuple(
        frame.host.input(f"{name}.stride{axis}", "i64", (stride(sweep, rank, axis, number),))
        for axis in range(rank)
    )
    named = Named(name, (f"{OPERANDS}[{number}].data",), view.type, Role())
    return frame.outside.strided(named, named.text, extents, strides)
