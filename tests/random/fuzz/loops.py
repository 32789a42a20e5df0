"""Loops and guards: the statements that bring a counter into scope."""

from dataclasses import replace

from . import places
from .expressions import condition, expression
from .scope import SIZES, Counter
from .tree import statement


def new_counter(scope, prefix, below, signed=False):
    unsigned = not signed and scope.chance(0.15)
    types = ("size_t", "unsigned int") if unsigned else ("int", "Py_ssize_t", "Py_ssize_t")
    return Counter(scope.variable(prefix, scope.pick(*types)), below, not unsigned)


def counted(scope, prefix, size):
    """A counter and the arguments of its `range` or `prange`."""
    if scope.chance(0.65):
        return new_counter(scope, prefix, size), size
    forms = ("1, N", "1, N - 1", "d, N", "0, N, 2", "1, N, 3", "N - 1, -1, -1", "N - 1, d, -2")
    forms += ("0, N, d + 1",) * (prefix == "i")  # Cython's `range` needs the step's sign.
    return new_counter(scope, prefix, size, signed=True), scope.pick(*forms).replace("N", size)


def _inside(scope, counter):
    exits = (*(text for text in scope.exits if "return" in text), "break", "continue")
    return replace(scope.plus(counters=(counter,), loops=1), exits=exits)


def _for(scope, counter, arguments, body, *sources, uses=()):
    template = f"for {counter.text} in range({arguments}):\n    $0"
    binds = [counter.text, "loop"]
    inner = body(_inside(scope, counter))
    return statement(template, inner, *sources, binds=binds, uses=uses, trips=counter.below)


def over(scope, size, body):
    """A loop over all of `size`."""
    return _for(scope, new_counter(scope, "j", size), size, body)


def rectangular(scope, body):
    counter, arguments = counted(scope, "j", scope.pick("m", "m", "p", "p", "n", "3", "8"))
    return _for(scope, counter, arguments, body)


def triangular(scope, body):
    outer = scope.pick(*scope.counters)
    c, size = outer.text, outer.below
    forms = [c, f"{c} + 1", f"{c}, {size}", f"{c} + 1, {size}"]
    if outer.signed:
        forms += [f"{c}, -1, -1", f"max({c} - 2, 0), min({c} + 3, {size})"]
    counter = new_counter(scope, "j", size, signed=True)
    return _for(scope, counter, scope.pick(*forms), body, uses=[c])


def ragged(scope, body):
    """A row of a sparse matrix."""
    outer = scope.pick(*scope.counters)
    counter = new_counter(scope, "j", scope.pick(*SIZES), signed=True)
    starts = scope.array("starts", scope.pick("int", "long"), 1, below=counter.below)
    after = places.Index(f"{outer.text} + 1", f"{outer.below} + 1", (outer,))
    begin, end = (places.element(starts, [index]) for index in (places.plain(outer), after))
    return _for(scope, counter, "$1, $2", body, begin, end)


def with_cursor(scope, body):
    """A second counter, which the loop's body moves on: at each turn, or at some."""
    cursor = new_counter(scope, "g", scope.pick("m", "p"), signed=True)
    g = cursor.text

    def turn(inner):
        work = body(replace(inner, counters=(*inner.counters[:-1], cursor)))
        if scope.chance(0.6):
            return statement(f"$0\n{g} = {g} + 1", work, uses=[g])
        return statement(f"if $1:\n    $0\n    {g} = {g} + 1", work, condition(inner), uses=[g])

    return statement(f"{g} = 0\n$0", over(scope, cursor.below, turn), binds=[g])


def while_loop(scope, body):
    counter = new_counter(scope, "j", scope.pick("m", "p", "8"), signed=True)
    c, size = counter.text, counter.below
    start, test, step = scope.pick(
        ("-1", f"{c} + 1 < {size}", f"{c} + 1"),
        (size, f"{c} > 0", f"{c} - 1"),
        (size, f"{c} > 0", f"{c} // 2"),
    )
    template = f"{c} = {start}\nwhile {test} and $1:\n    {c} = {step}\n    $0"
    if scope.chance(0.5):
        template = template.replace(" and $1", "")
    inner = body(_inside(scope, counter))
    extra = [condition(scope)] if "$1" in template else []
    return statement(template, inner, *extra, binds=[c, "loop"], trips=size)


def checked(scope, body):
    """Any integer, as an index once it has been tested or clamped."""
    counter = new_counter(scope, "g", scope.pick(*SIZES, "8"), signed=True)
    g, size = counter.text, counter.below
    template = scope.pick(
        f"{g} = $1\nif 0 <= {g} < {size}:\n    $0",
        f"{g} = $1\nif {g} < 0 or {g} >= {size}:\n    pass\nelse:\n    $0",
        f"{g} = $1\nif <size_t>{g} < <size_t>{size}:\n    $0",
        f"if {size} > 0:\n    {g} = <unsigned short>$1 % {size}\n    $0",
        f"if {size} > 0:\n    {g} = min(max(<int>$1, 0), {size} - 1)\n    $0",
    )
    value = expression(scope, "int")
    return statement(template, body(scope.plus(counters=(counter,))), value, binds=[g])


def neighbour(scope, body):
    """One arm of a stencil, away from the edge."""
    centre = scope.pick(*scope.counters)
    c, size = centre.text, centre.below
    test, text = scope.pick(
        (f"{c} > 0", f"({c} - 1)"),
        (f"{c} != 0", f"({c} - 1)"),
        (f"{c} >= d", f"({c} - d)"),
        (f"{c} + 1 < {size}", f"({c} + 1)"),
        (f"{c} != {size} - 1", f"({c} + 1)"),
    )
    inner = body(scope.plus(counters=(replace(centre, text=text),)))
    return statement(f"if {test}:\n    $0", inner, binds=[text], uses=[c])


def bordered(scope, body):
    """One arm of a stencil, brought back inside at the edges."""
    centre, other = (
        scope.pick(*scope.counters, *scope.counters[-1:] * 5),
        scope.pick(*scope.counters),
    )
    counter = new_counter(scope, "g", centre.below, signed=True)
    g, size = counter.text, centre.below
    shift = scope.pick("- 1", "+ 1", "+ 2", "- d", "+ d", f"+ <long>{other.text} - 1")
    clamp = f"if {g} < 0:\n    {g} = 0\nelif {g} >= {size}:\n    {g} = {size} - 1"
    back = scope.pick(
        clamp,
        f"{g} = min(max({g}, 0), {size} - 1)",
        f"{g} = ({g} + 8 * {size}) % {size}",
        f"if {g} < 0:\n    {g} = -{g}\nif {g} >= {size}:\n    {g} = 2 * {size} - 2 - {g}\n{clamp}",
        f"if {g} == -1:\n    {g} = {size} - 1\nif {g} == {size}:\n    {g} = 0\n{clamp}",
    )
    template = f"{g} = <long>{centre.text} {shift}\n{back}\n$0"
    inner = body(scope.plus(counters=(counter,)))
    return statement(template, inner, binds=[g], uses=[centre.text, other.text])
