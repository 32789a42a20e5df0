"""Blocks of statements. `budget` is roughly how many a block may hold."""

import re
from dataclasses import replace

from . import loops, places, rows
from .expressions import condition, expression, value_for, whole
from .scope import kind_of
from .tree import node, sequence, statement, words

_LOOPS = {
    loops.rectangular: 6,
    loops.triangular: 2,
    loops.ragged: 1,
    loops.while_loop: 1.5,
    loops.with_cursor: 1,
}


def block(scope, budget):
    if budget <= 1:
        return simple(scope)
    if scope.chance(0.35):
        return let(scope, lambda inner, _: block(inner, budget - 1))
    share = scope.random.randint(1, budget)
    first = simple(scope) if share == 1 else _compound(scope, share - 1)
    return first if share == budget else sequence(first, block(scope, budget - share))


def let(scope, rest, ctype=None, value=None):
    ctype = ctype or scope.ctype()
    outlives = not scope.returns and scope.chance(0.1)
    name = scope.result(ctype, "1") if outlives else scope.variable("t", ctype)
    value = value or value_for(scope, ctype)
    inner = rest(scope.plus(locals=(name,)), name)
    return statement(f"{name} = $1\n$0", inner, value, binds=[name])


def store(scope, name=None):
    """Of a variable, if one is named."""
    kind = name and kind_of(scope.names.variables[name])
    place, ctype = places.writable(scope, kind)
    value = node(kind, name, uses=[name]) if name else value_for(scope, ctype)
    # Where iterations may share the element, the order of float updates is open.
    shared = scope.hazard or place.children
    ordered = kind_of(ctype) == "float" and shared
    if scope.chance(0.6) or ordered:
        may_update = ordered and str(place).partition("[")[0] in words(value)
        return statement("$0 = fabs($1)" if may_update else "$0 = $1", place, value)
    template = f"$0 {_operator(scope, ctype)} $1" if scope.chance(0.7) else "$0 = $0 + $1"
    return statement(template, place, value)


def _mark(scope):
    """Stores of one constant may meet."""
    known = scope.arrays("marks")
    fresh = not known or scope.chance(0.6)
    marks = scope.array("marks", scope.ctype(), scope.pick(1, 2)) if fresh else scope.pick(*known)
    return statement(f"$0 = {scope.pick(0, 0, 0, 1)}", places.anywhere(scope, marks))


def _fill(scope):
    """Of a slice of the iteration's row."""
    array = scope.array("output", scope.ctype(), 2, record=False)
    part = places.Index(scope.pick(":", ":m", "d:", "::2", "1:m", "::-1"), "m")
    indexes = [places.plain(scope.counters[0]), part][:: scope.pick(1, 1, -1)]
    value = value_for(scope, array.ctype)
    return statement(f"$0 = <{array.ctype}>$1", places.element(array, indexes), value, trips="m")


def _operator(scope, ctype):
    bitwise = ("&=", "|=", "^=") if kind_of(ctype) == "int" else ()
    return scope.pick(*["+="] * 5, "-=", "*=", *bitwise)


def simple(scope):
    outside = not scope.returns
    weights = {
        store: 8,
        assign: 4 * bool(scope.locals),
        _scatter: 1.2,
        _mark: 0.5,
        _fill: 0.3,
        exit_on_condition: 1.2 * bool(scope.exits),
        _reduce: 2 * outside,
        _extremum: outside,
        _last_value: 0.6 * outside,
        _carry: 2 * outside * scope.hazard,
    }
    return scope.weighted(weights)(scope)


def assign(scope, name=None):
    name = name or scope.pick(*scope.locals)
    # An in-place operator would make it a reduction, which the loop may not read.
    forms = ("V = V + $0", "V = V + $0", "V = $0", "V = V * $0", "V = max(V, $0)", "V = V - $0")
    forms += ("V += $0", "V *= $0") * bool(scope.returns)
    value = value_for(scope, scope.names.variables[name])
    return statement(scope.pick(*forms).replace("V", name), value, uses=[name])


def _scatter(scope):
    known = scope.arrays("bins")
    if known and scope.chance(0.4):
        bins = scope.pick(*known)
        operator = _operator(scope, bins.ctype) if scope.chance(0.2) else scope.pick("+=", "-=")
    else:
        bins = scope.array("bins", scope.ctype(), scope.pick(1, 1, 2))
        operator = _operator(scope, bins.ctype)
    value = whole(scope, bins.ctype, operator)
    return statement(f"$0 {operator} $1", places.anywhere(scope, bins), value)


def exit_on_condition(scope):
    text = scope.pick(*scope.exits)
    values = [value_for(scope, scope.returns)] if "$1" in text else []
    uses = ["helper" if "return" in text else "loop"]
    return statement(f"if $0:\n    {text}", condition(scope), *values, uses=uses)


def _reduce(scope):
    ctype = scope.ctype()
    operator = _operator(scope, ctype)
    name = scope.result(ctype, scope.pick("1", "3", "127"))
    return statement(f"{name} {operator} $0", whole(scope, ctype, operator))


def _extremum(scope):
    ctype = scope.ctype()
    best, item = scope.result(ctype, scope.pick("0", "5")), scope.variable("t", ctype)
    where, counter = scope.result("long", "-1"), scope.pick(*scope.counters).text
    order, function = scope.pick("<", ">", "<=", ">="), scope.pick("min", "max")
    template = scope.pick(
        f"{best} = {function}({best}, $0)",
        f"{best} = {function}($0, {best})",
        f"{item} = $0\nif {item} {order} {best}:\n    {best} = {item}",
        f"{item} = $0\nif {item} {order} {best}:\n    {best} = {item}\n    {where} = {counter}",
        f"{item} = $0\nif not {best} {order} {item}:\n    {best} = {item}",
    )
    # These two spellings let a NaN in, so that the order matters.
    if kind_of(ctype) == "float" and re.search(r"if not|\(\$0, ", template) and scope.chance(0.8):
        template = f"{best} = f{function}({best}, $0 + <{ctype}>0)"
    # With a value of another type, the order matters.
    value = node(
        "operand", f"<{ctype}>$0" if scope.chance(0.9) else "$0", expression(scope, kind_of(ctype))
    )
    return statement(template, value, uses=[counter])


def _last_value(scope):
    ctype = scope.ctype()
    template = f"if $1:\n    {scope.result(ctype, '2')} = $0"
    return statement(template, value_for(scope, ctype), condition(scope))


def _carry(scope):
    """A variable that an iteration may read as an earlier one left it."""
    name = scope.result(scope.ctype(), "1")
    change = statement(scope.pick("$0", "if $1:\n    $0"), assign(scope, name), condition(scope))
    parts = scope.random.sample([change, store(scope, name)], 2)
    return statement("$0", sequence(*parts), binds=[name])


def _compound(scope, budget):
    def nest(scope, budget):
        return scope.weighted(_LOOPS)(scope, lambda inner: block(inner, budget))

    def guard(scope, budget):
        kind = scope.pick(loops.checked, loops.neighbour, loops.bordered)
        return kind(scope, lambda inner: block(inner, budget))

    def row(scope, budget):
        return rows.any_row(scope, lambda inner: block(inner, budget))

    room = scope.loops < 3
    weights = {_branch: 4, guard: 3, _call: 2, nest: 4 * room, fold: 3 * room}
    weights |= {row: 2.5 * room, _call_with_pointer: 0.5, leader: 0.4 * room, _piecewise: 1.5}
    return scope.weighted(weights)(scope, budget)


def _piecewise(scope, budget):
    """One element, written in both arms of a branch, or before it and then perhaps again."""
    place, ctype = places.writable(scope)

    def write():
        value = value_for(scope, ctype)
        own = statement("$0 = fabs($1)" if kind_of(ctype) == "float" else "$0 = $1", place, value)
        return sequence(own, simple(scope)) if budget > 2 and scope.chance(0.4) else own

    forms = ("if $3:\n    $0\nelse:\n    $1", "$0\nif $3:\n    $1")
    forms += (
        "$0\nif $3:\n    $1\nelif $4:\n    $2",
        "if $3:\n    $0\nelif $4:\n    $1\nelse:\n    $2",
    )
    template = scope.pick(*forms)
    third = write() if "$2" in template else sequence()
    return statement(template, write(), write(), third, condition(scope), condition(scope))


def _branch(scope, budget):
    if scope.chance(0.5):
        return statement("if $1:\n    $0", block(scope, budget), condition(scope))
    arms = block(scope, (budget + 1) // 2), block(scope, budget // 2)
    return statement("if $2:\n    $0\nelse:\n    $1", *arms, condition(scope))


def fold(scope, budget):
    """An inner loop that works towards one value."""

    def rest(scope, name):
        def body(inner):
            before = [block(inner, budget - 2)] if budget > 2 else []
            return sequence(*before, assign(inner, name))

        loop = scope.weighted(_LOOPS)(scope, body)
        if scope.chance(0.1):
            loop = statement("$0", _with_else(loop, assign(scope, name)))
        return sequence(loop, store(scope, name))

    return let(scope, rest, value=node("literal", scope.pick("0", "0", "1")))


def leader(scope, budget):
    """A search that compares each element of a row with the best so far, by its index."""
    size, ctype = scope.pick("m", "p"), scope.ctype()
    array, best = scope.array("input", ctype, 2), loops.new_counter(scope, "g", f"max({size}, 1)")

    def item(counter):
        place = places.element(array, [places.plain(scope.counters[0]), places.plain(counter)])
        return node(kind_of(ctype), "$0", place)

    def turn(inner):
        j, order = inner.counters[-1], scope.pick("<", ">", "<=", ">=")
        choice = f"if $0 {order} $1:\n    {best.text} = {j.text}"
        parts = [statement(choice, item(j), item(best), uses=[best.text, j.text])]
        parts += [assign(inner)] if inner.locals and scope.chance(0.4) else []
        parts += [simple(inner.plus(counters=(best,)))] * (budget > 4)
        return sequence(*scope.random.sample(parts, len(parts)))

    search = sequence(loops.over(scope, size, turn), store(scope, best.text))
    return statement(f"{best.text} = 0\n$0", search, binds=[best.text])


def _with_else(loop, otherwise):
    if not re.search("^(for|while) ", loop.template, re.MULTILINE):
        return loop
    template = f"{loop.template}\nelse:\n    ${len(loop.children)}"
    return replace(loop, template=template, children=(*loop.children, otherwise))


def _call(scope, budget):
    """A helper takes as parameters whatever it names of its caller's."""
    ctype, name = scope.ctype(), scope.name("FUNCTION_h")
    outer = set(scope.names.variables)
    inside = replace(
        scope,
        returns=ctype,
        exits=("return $1",),
        rows=tuple(row for row in scope.rows if "[" not in scope.names.variables.get(row.name, "")),
        cdivision=scope.cdivision != scope.chance(0.2),
    )
    inner = sequence(exit_on_condition(inside), block(inside, budget))
    body = node("body", "$0\nreturn $1", inner, value_for(inside, ctype), binds=["helper"])
    variables = {v: t for v, t in scope.names.variables.items() if v in words(body)}
    arrays = {a: array for a, array in scope.names.arrays.items() if a in words(body)}
    passed = [v for v in variables if v in outer]
    parameters = [array.declaration() for array in arrays.values()]
    parameters += [f"{variables[v]} {v}" for v in passed]
    clause = f"except? <{ctype}>1" if scope.may_raise else "noexcept"
    head = (
        f"cdef {scope.pick('inline ', '')}{ctype} {name}({', '.join(parameters)}) {clause} nogil:"
    )
    own = "".join(f"    cdef {t} {v}\n" for v, t in variables.items() if v not in outer)
    definition = node("helper", f"{inside.decorators()}{head}\n{own}    $0", body)
    call = node(kind_of(ctype), f"{name}({', '.join([*arrays, *passed])})", definition)
    return let(scope, store, ctype, call)


def _call_with_pointer(scope, budget):
    """A helper that changes its caller's variable."""

    def rest(scope, variable):
        ctype, name = scope.names.variables[variable], scope.name("FUNCTION_h")
        change = scope.pick("v[0] += w", "v[0] = w", "if w > v[0]:\n        v[0] = w")
        text = f"cdef inline void {name}({ctype}* v, {ctype} w) noexcept nogil:\n    {change}"
        operands = value_for(scope, ctype), node("helper", text)
        call = statement(f"{name}(&{variable}, $0)", *operands, uses=[variable])
        return sequence(call, block(scope, budget - 1), store(scope, variable))

    return let(scope, rest)
