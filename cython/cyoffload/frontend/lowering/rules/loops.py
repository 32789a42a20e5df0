"""Inner loops. Those that count become the IR's `for`, which the analysis can reason about."""

from collections.abc import Callable
from typing import Any

from ...refusal import Unsupported
from ...tree import is_assigned_in, kind, walk
from .. import c_types
from ..builder import Label
from ..frame import Frame, Jumps, statement
from ..ir import ZERO, Scalar, bits, cast, constant, index, is_float, select
from ..values import Pointer, Value
from .arithmetic import binary, compare

_MOST_PASSES = 4


def settle(frame: Frame, lower_turn: Callable[[], None]) -> None:
    """Lowers a turn of a loop, again if a pointer that it read gained a target further down."""
    reads = frame.storage.pointer_reads
    start = len(reads)
    for _ in range(_MOST_PASSES):
        del reads[start:]
        with frame.builder.aside() as block:
            lower_turn()
        lasting = [read for read in reads[start:] if read[0].depth <= frame.storage.depth]
        if all(len(cell.targets) == count for cell, count in lasting):
            frame.builder.splice(block)
            return
    raise Unsupported(
        "passes pointers from one turn of a loop to the next", "Use indexes into one array."
    )


def run_body(frame: Frame, body: Any, leave: Label | None) -> None:
    with frame.builder.labelled() as next_turn:
        frame.loops.append(Jumps(leave, next_turn))
        frame.run(body)
        frame.loops.pop()


@statement("BreakStatNode")
def _break(frame: Frame, node: Any) -> None:
    if (label := frame.loops[-1].leave) is None:
        frame.builder.emit("leave")
    else:
        frame.builder.exit(label)


@statement("ContinueStatNode")
def _continue(frame: Frame, node: Any) -> None:
    frame.builder.exit(frame.loops[-1].next)


def _repeat(
    frame: Frame, node: Any, test: Callable[[], Scalar], turn: Callable[[Label], None]
) -> None:
    builder = frame.builder
    with builder.labelled() as broken:
        with builder.labelled() as finished, builder.inside("loop"):
            settle(frame, lambda: _turn(frame, test, finished, lambda: turn(broken)))
        frame.run(node.else_clause)


def _turn(
    frame: Frame, test: Callable[[], Scalar], finished: Label, rest: Callable[[], None]
) -> None:
    frame.builder.branch(~test(), lambda: frame.builder.exit(finished))
    rest()


@statement("WhileStatNode")
def _while(frame: Frame, node: Any) -> None:
    def test() -> Scalar:
        return frame.truth(frame.value(node.condition)) if node.condition else constant("bool", 1)

    _repeat(frame, node, test, lambda broken: run_body(frame, node.body, broken))


@statement("ForFromStatNode")
def _for(frame: Frame, node: Any) -> None:
    for part in (node.bound1, node.bound2, node.step):
        if part is not None:
            frame.evaluate(part)
    first, limit = frame.result(node.bound1), frame.result(node.bound2)
    step = frame.result(node.step) if node.step else constant("i32", 1)
    if isinstance(first, Pointer) and "=" in node.relation1:
        _step(frame, node, first, frame.keep(limit, node.bound2.type), step, is_ahead=False)
        return
    type = "i64" if node.target.type.is_enum else frame.host.scalar_type(node.target.type)
    rises = node.relation2[0] == "<"
    if node.relation1 in ("<", ">"):
        first = binary("+" if rises else "-", first, constant("i32", 1))
    # Cython keeps an unsigned counter one step above the variable, so that it can stop at zero.
    is_ahead = not rises and node.target.type.is_int and not node.target.type.signed
    if is_ahead:
        first, limit = binary("+", first, step), binary("+", limit, step)
    first, limit = frame.builder.keep(cast(type, first)), frame.builder.keep(limit)
    common = c_types.common_type(type, limit.type)
    counts = not is_float(common) and bits(type) >= 32 and (step.value or 0) > 0
    counts &= rises or is_ahead or common[0] == "i"
    if counts and (node.from_range or not _assigns(node.body, node.target)):
        _count(frame, node, cast(common, first), cast(common, limit), step.value, is_ahead)
    else:
        _step(frame, node, first, limit, step, is_ahead)


def _assigns(body: Any, target: Any) -> bool:
    return not (target.is_name and target.entry.is_local) or is_assigned_in(body, target.entry)


def _count(
    frame: Frame, node: Any, first: Scalar, limit: Scalar, step: int, is_ahead: bool
) -> None:
    """A falling loop counts the negative of its variable."""
    builder, rises = frame.builder, node.relation2[0] == "<"
    begin, end = cast("i64", first), cast("i64", limit)
    if first.type == "u64":
        begin, end = _as_signed(frame, begin, end) if rises else _as_signed(frame, end, begin)[::-1]
    if not rises:
        begin, end = -begin, -end
    counter = builder.variable("k", "i64", "temp")

    def variable(turns_on: int) -> Scalar:
        position = counter + turns_on * step
        return position if rises else -position

    if not node.from_range:
        frame.assign(node.target, first)
    with builder.labelled() as broken:
        with builder.inside("for", counter, begin, end + int("=" in node.relation2), index(step)):
            frame.assign(node.target, variable(int(is_ahead)))
            settle(frame, lambda: run_body(frame, node.body, broken))
            if not node.from_range:
                frame.assign(node.target, variable(1))
        frame.run(node.else_clause)


def _as_signed(frame: Frame, low: Scalar, high: Scalar) -> tuple[Scalar, Scalar]:
    """Bounds with as many signed numbers between them as there are unsigned ones between these."""
    builder = frame.builder
    end = builder.copy("end", high)
    builder.guard(high < 0, lambda: builder.set(end, select(low < 0, high, index(2**63 - 2))))
    builder.guard(low < 0, lambda: builder.set(end, select(high < 0, high, low - 1)))
    return low, end


def _step(
    frame: Frame, node: Any, first: Value, limit: Value, step: Scalar, is_ahead: bool
) -> None:
    """The loop just as C runs it."""
    if node.from_range and isinstance(first, Scalar):
        counter = frame.storage.cell("counter", node.target.type)
    else:
        frame.evaluate(node.target)
        counter = frame.place(node.target)
    counter.write(first)
    operator = "+" if node.relation2[0] == "<" else "-"

    def advance() -> None:
        value = counter.read()
        if isinstance(value, Pointer):
            distance = cast("i64", step) * frame.host.size_of(node.target.type.base_type)
            counter.write(value.moved(distance if operator == "+" else -distance))
        else:
            counter.write(binary(operator, value, step))

    def turn(broken: Label) -> None:
        if is_ahead:
            advance()
        frame.assign(node.target, counter.read())
        run_body(frame, node.body, broken)
        if not is_ahead:
            advance()

    _repeat(frame, node, lambda: compare(frame, node.relation2, counter.read(), limit), turn)


@statement("ParallelRangeNode")
def _nested_prange(frame: Frame, node: Any) -> None:
    builder, one = frame.builder, constant("i32", 1)
    start, stop, step = (
        default if part is None else frame.value(part)
        for part, default in ((node.start, constant("i32", 0)), (node.stop, one), (node.step, one))
    )
    require_integers(node.index_type)
    if any(kind(part) == "ReturnStatNode" for part in walk(node.body)):
        raise Unsupported("returns from a nested prange", "Use range for the inner loop.")
    count = binary("-", stop, start)
    if step.value != 1:
        builder.guard(step.eq(0), lambda: builder.emit("leave"))
        rounding = binary("-", step, binary("/", step, abs(builder.keep(cast("i32", step)))))
        count = binary("/", binary("+", count, rounding), step)
    count = cast("i64", frame.host.convert(count, node.index_type))
    counter = builder.variable("k", "i64", "temp")
    with builder.labelled() as broken:
        with builder.inside("for", counter, ZERO, count, index(1)):
            begin_iteration(frame, node, cast("i64", start) + cast("i64", step) * counter)
            settle(frame, lambda: run_body(frame, node.body, broken))
        frame.run(node.else_clause)


@statement("ParallelWithBlockNode")
def _nested_block(frame: Frame, node: Any) -> None:
    frame.run(node.body)


def require_integers(index_type: Any) -> None:
    if not index_type.is_int:
        raise Unsupported("counts with floating-point numbers", "Count with integers.")


def begin_iteration(frame: Frame, prange: Any, position: Scalar) -> None:
    frame.assign(prange.target, position)
    # Before 3.2, Cython starts each iteration by giving its privates invalid values.
    if not hasattr(prange, "initialize_privates_to_nan"):
        return
    for entry, (operator, _) in prange.privates.items():
        invalid = entry.type.invalid_value() if c_types.is_scalar(entry.type) else None
        if invalid and not operator and entry is not prange.target.entry:
            type = frame.host.scalar_type(entry.type)
            number = {"'?'": ord("?"), "0xbad0bad0": 0xBAD0BAD0}.get(invalid, float("nan"))
            frame.variable(entry).write(constant(type, number))
