"""Whole bodies of a region, in the shapes that particular transforms look for."""

from dataclasses import replace
from functools import partial

from . import loops, places
from .expressions import condition, expression, value_for
from .scope import kind_of
from .statements import assign, block, let, simple, store
from .tree import node, sequence, statement


def totals(scope, budget, names=()):
    """Inner loops that work towards several values at once, as threads that share a row must."""
    if len(names) < 2 or (len(names) < 4 and scope.chance(0.4)):
        ctype = scope.ctype(scope.pick("int", "float"))
        return let(scope, lambda inner, name: totals(inner, budget, (*names, name)), ctype)

    def updates(inner):
        chosen = scope.random.sample(names, scope.pick(1, 2))
        parts = [assign(inner, name) for name in chosen] + [simple(inner)] * scope.chance(0.3)
        return sequence(*parts)

    def perhaps(inner, part):
        if inner.chance(0.6):
            return part(inner)
        return statement(
            "if $2:\n    $0\nelse:\n    $1", part(inner), updates(inner), condition(inner)
        )

    def loop(inner, body):
        return inner.pick(*[loops.rectangular] * 3, loops.triangular, loops.ragged)(inner, body)

    def turn(inner):
        nested = inner.loops < 3 and inner.chance(0.35)
        return perhaps(inner, (lambda within: loop(within, turn)) if nested else updates)

    def passes(inner):
        return loop(
            inner, lambda within: sequence(*(turn(within) for _ in range(1 + (budget > 3))))
        )

    return sequence(perhaps(scope, passes), *(store(scope, name) for name in names))


def few_cells(scope, _):
    """An inner loop that keeps coming back to a few elements of a row, of which two may be one."""
    array = scope.array("output", scope.ctype(), 2)
    template = "$0 = fabs($1 + $2)" if kind_of(array.ctype) == "float" else "$0 = $1 + $2"

    def cell():
        return places.element(array, [places.plain(scope.counters[0]), places.fixed(scope)])

    def update(inner):
        return statement(template, cell(), cell(), value_for(inner, array.ctype))

    return loops.rectangular(scope, lambda inner: sequence(update(inner), update(inner)))


def all_pairs(scope, budget):
    """The nest of a matrix product or a table of distances."""
    ctype = scope.ctype()
    kind = kind_of(ctype)

    def operand(outer, inner):
        indexes = [places.plain(outer), places.plain(inner)][:: scope.pick(1, 1, -1)]
        return node(kind, "$0", places.element(scope.array("input", ctype, 2), indexes))

    def term(inner, name):
        i, j, k = inner.counters
        form = scope.pick("$0 * $1", "($0 - $1) * ($0 - $1)", "min($0, $1)", "$0 * $1 + $2")
        extra = [expression(inner, kind, 1)] if "$2" in form else []
        operands = operand(i, k), operand(j, k), *extra
        return statement(f"{name} = {name} + {form}", *operands, uses=[name])

    def pair(scope, name):
        depth = loops.over(scope, "p", lambda inner: term(inner, name))
        return sequence(depth, store(scope, name), *[block(scope, budget // 3)] * (budget > 4))

    def columns(inner):
        return let(inner, pair, ctype, node("literal", "0"))

    return scope.pick(loops.rectangular, loops.rectangular, loops.triangular)(scope, columns)


def border_filter(scope, budget):
    """A light stencil along rows, which is where a loop's edges are split off."""
    ctype = scope.ctype()
    source = scope.array("input", ctype, 2)

    def tap(name, inner):
        indexes = [places.plain(inner.counters[0]), places.plain(inner.counters[-1])]
        template = f"{name} = {name} {scope.pick('+', '-')} $0"
        return statement(template, places.element(source, indexes), uses=[name])

    def taps(inner, name):
        def arm(within):
            within = replace(within, counters=(*within.counters, inner.counters[-1]))
            return loops.bordered(within, partial(tap, name))

        arms = [
            loops.over(inner, "3", arm) if inner.chance(0.4) else arm(inner)
            for _ in range(1 + (budget > 2))
        ]
        return sequence(*arms, store(inner, name))

    return loops.rectangular(scope, lambda inner: let(inner, taps, ctype, node("literal", "0")))
