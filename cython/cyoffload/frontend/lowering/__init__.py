"""Lowers one prange or range loop to the IR."""

from dataclasses import dataclass
from typing import Any

from ..refusal import Unsupported
from .builder import Builder
from .frame import Failure, Frame, Shared
from .host import CText, Host, Slot
from .ir import ZERO, Scalar, cast, index
from .outside import Outside
from .places import PointerCell
from .rules.loops import begin_iteration, require_integers, run_body, settle
from .usage import RangeUsage, Usage, catches
from .values import Address

# The C variables that hold the loop's bounds during a launch.
TRIPS, START, STEP = "__pyx_offload_trips", "__pyx_offload_start", "__pyx_offload_step"


@dataclass(frozen=True)
class Lowered:
    ir: str
    slots: dict[str, Slot]
    assumptions: list[CText]  # Unless these hold, the original loop runs as it would have.
    distinctions: list[CText]  # Unless these hold, it runs on one thread.
    failures: dict[Failure, int]
    sets_target: bool  # The IR hands back the loop's index, so the module need not work it out.


def lower(usage: Usage, options: list[str], cplus: bool) -> Lowered:
    """Raises `Unsupported` when the IR cannot express the loop."""
    loop, builder = usage.loop, Builder()
    if getattr(loop, "acquire_gil", False):
        raise Unsupported("holds the GIL", "Pass nogil=True to prange.")
    is_range = isinstance(usage, RangeUsage)
    require_integers(loop.target.type if is_range else loop.index_type)
    host = Host(builder, cplus)
    outside = Outside(builder, host, usage)
    frame = Frame(Shared(outside, loop.pos[0]), usage.site.directives)
    trips = host.input("trips", "i64", (TRIPS,))
    if is_range:
        start, step = _range_bounds(frame, loop)
    else:
        start, step = _bound(frame, loop.start, START, 0), _bound(frame, loop.step, STEP, 1)

    target = loop.target.entry
    sets_target = usage.is_changed(target) or any(map(catches, usage.site.ancestors))
    counter = builder.variable("iteration", "i64", "temp")
    with builder.inside("for", counter, ZERO, trips, index(1)), frame.storage.scope():
        if not sets_target:
            frame.variables[target] = frame.storage.cell(target.name, target.type)
        builder.mark_line(loop.pos[1])
        begin_iteration(frame, loop, start + step * counter)
        settle(frame, lambda: run_body(frame, loop.body, None))
    _refuse_lasting_memory(frame, usage)
    return finished(frame, options, sets_target)


def finished(frame: Frame, options: list[str], sets_target: bool) -> Lowered:
    return Lowered(
        frame.builder.text(options, frame.host.flags),
        frame.host.slots,
        list(frame.host.assumptions),
        frame.outside.distinctions(),
        frame.shared.failures,
        sets_target,
    )


def _range_bounds(frame: Frame, loop: Any) -> tuple[Scalar, Scalar]:
    step = _bound(frame, loop.step, STEP, 1)
    if step.value is None:
        raise Unsupported("has a step that is not a constant", "Count by 1, and multiply.")
    is_plain = "=" in loop.relation1
    start = (
        _bound(frame, loop.bound1, START, 0)
        if is_plain
        else frame.host.input("start", "i64", (START,))
    )
    return start, step if loop.relation2[0] == "<" else -step


def _bound(frame: Frame, node: Any, variable: str, default: int) -> Scalar:
    if node is None:
        return index(default)
    if node.is_literal:
        return cast("i64", frame.value(node))
    return frame.host.input(variable.rpartition("_")[2], "i64", (variable,))


def _refuse_lasting_memory(frame: Frame, usage: Usage) -> None:
    for entry in usage.privates:
        if entry.type.is_ptr and usage.role(entry).read_before:
            cell = frame.variable(entry)
            targets = cell.targets if isinstance(cell, PointerCell) else []
            if any(isinstance(to, Address) and not to.array.host_address for to in targets):
                raise Unsupported(
                    f"may keep the memory of {entry.name} from one iteration to the next",
                    "Allocate it in every iteration, or before the loop.",
                )
