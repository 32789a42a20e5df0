"""Memory that a loop uses through a name of its own: pointers, and scratch of each kind."""

from dataclasses import replace

from . import loops, places
from .expressions import value_for
from .scope import SIZES, Row
from .tree import node, statement


def any_row(scope, body):
    make = scope.weighted({_pointer: 2, _moving_pointer: 1, _view: 2, _allocated: 1, _c_array: 1})
    return make(scope, scope.ctype(), scope.pick("m", "p"), body)


def _use(scope, row, body):
    return loops.over(scope.plus(rows=(row,)), row.below, body)


def _fill(scope, row, arguments=None):
    counter = loops.new_counter(scope, "j", row.below, signed=True)
    value = value_for(scope.plus(counters=(counter,)), row.ctype)
    j = counter.text
    text = f"for {j} in range({arguments or row.below}):\n    {row.name}[{row.prefix}{j}] = $0"
    return node("fill", text, value, binds=[j], trips=row.below)


def _view(scope, ctype, size, body):
    """Its contents are defined from the start, so it may be filled in part, or too late."""
    prefix, extents = scope.pick(("", [size]), ("threadid(), ", ["2", size]))
    array = scope.array("output", ctype, len(extents), record=False)
    row = Row(array.name, ctype, size, prefix=prefix)
    parts = (size, f"1, {size}", f"{size} - 1", f"0, {size}, 2", "min(m, p)")
    fill = _fill(scope, row, scope.pick(*parts) if scope.hazard else size)
    extent = node("place", "", reach=(array.name, *extents))
    return statement("$1\n$0", _use(scope, row, body), fill, extent, binds=[row.name])


def _allocated(scope, ctype, size, body):
    row = Row(scope.variable("q", f"{ctype}*"), ctype, size)
    allocation = f"<{ctype}*>malloc(({size} + 1) * sizeof({ctype}))"
    template = f"{row.name} = {allocation}\n$1\n$0\nfree({row.name})"
    use = _use(replace(scope, exits=()), row, body)
    return statement(template, use, _fill(scope, row), binds=[row.name])


def _c_array(scope, ctype, _, body):
    size = scope.pick("3", "8")
    row = Row(scope.variable("q", f"{ctype}[{size}]"), ctype, size)
    return statement("$1\n$0", _use(scope, row, body), _fill(scope, row), binds=[row.name])


def _row_start(scope, ctype, size, writable):
    outer = scope.counters[0]
    role = "output" if writable else "input"
    array = scope.array(role, ctype, scope.pick(1, 2), order="C", unchecked=True, record=False)
    if array.rank == 2:
        return places.element(array, [places.plain(outer), places.Index("0", f"max({size}, 1)")])
    pitch = scope.pick(*SIZES, "d") if scope.hazard or not writable else size
    extent = f"{outer.below} * {pitch} + {size} + 1"
    return places.element(array, [places.Index(f"{outer.text} * {pitch}", extent, (outer,))])


def _pointer(scope, ctype, size, body):
    writable = scope.chance(0.5)
    start = _row_start(scope, ctype, size, writable)
    name = scope.variable("q", f"{'' if writable else 'const '}{ctype}*")
    use = _use(scope, Row(name, ctype, size, writable), body)
    return statement(f"{name} = &$1\n$0", use, start, binds=[name])


def _moving_pointer(scope, ctype, size, body):
    name = scope.variable("q", f"{ctype}*")

    def turn(inner):
        step = node("step", f"{name}[0] = $0\n{name} = {name} + 1", value_for(inner, ctype))
        order = scope.pick("$0\n$1", "$1\n$0")
        return statement(order, body(inner), step, uses=[name])

    loop = loops.over(scope, size, turn)
    return statement(f"{name} = &$1\n$0", loop, _row_start(scope, ctype, size, True), binds=[name])
