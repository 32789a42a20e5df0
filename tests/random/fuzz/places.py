"""Elements of arrays. Each index comes with the extent that keeps it inside its array."""

from dataclasses import dataclass

from .scope import SIZES, kind_of
from .tree import node


@dataclass(frozen=True)
class Index:
    text: str
    extent: str
    counters: tuple = ()
    sources: tuple = ()  # The elements that it reads.


def element(array, indexes):
    return node(
        "place",
        f"{array.name}[{', '.join(index.text for index in indexes)}]" + ".v" * array.record,
        *(source for index in indexes for source in index.sources),
        uses=[counter.text for index in indexes for counter in index.counters],
        reach=(array.name, *(index.extent for index in indexes)),
    )


def plain(counter):
    return Index(counter.text, counter.below, (counter,))


def _one_to_one(scope, counter):
    c, size = counter.text, counter.below
    forms = [
        (f"{c} + 1", f"{size} + 1"),
        (f"{c} + 2", f"{size} + 2"),
        (f"{c} + d", f"{size} + d"),
        (f"{c} + {size}", f"2 * {size}"),
        (f"2 * {c}", f"2 * {size}"),
        (f"2 * {c} + 1", f"2 * {size}"),
        (f"3 * {c} + d", f"3 * {size} + d"),
        (f"{size} - 1 - {c}", size),
    ]
    if scope.wraparound and counter.signed:
        forms += [(f"-1 - {c}", size), (f"{c} - 1", size), (f"{c} - {size}", size)]
    return Index(*scope.pick(*forms), (counter,))


def _many_to_one(scope, counter):
    c, size = counter.text, counter.below
    forms = [
        (f"{c} // 2", size),
        (f"{c} >> 2", size),
        (f"{c} & 31", "32"),
        (f"{c} ^ 1", f"{size} + 1"),
        (f"{c} % (m + 1)", "m + 1"),
        (f"({c} + 1) % {size}", size),
        (f"<unsigned char>{c}", size),
        (f"<unsigned char>({c} * 8)", "256"),
        (f"{c} * d", f"{size} * d + 1"),
        (f"min({c} + 1, {size} - 1)", size),
        (f"({c} - 1 if {c} > 0 else 0)", size),
        (f"({c} * {c}) & 63", "64"),
    ]
    if counter.signed:
        forms += [(f"max({c} - d, 0)", size), (f"abs(<long>{c} - 3)", f"{size} + 4")]
    if scope.wraparound and counter.signed:
        forms += [(f"-{c}", size), (f"2 * {c} - {size}", size)]
    return Index(*scope.pick(*forms), (counter,))


def _flattened(outer, inner, pitch):
    extent = f"{outer.below} * {pitch} + ({inner.below} if {inner.below} > {pitch} else 0)"
    return Index(f"{outer.text} * {pitch} + {inner.text}", extent, (outer, inner))


def _mixed(scope, a, b):
    if scope.chance(0.3):
        return Index(f"{a.text} + {b.text}", f"{a.below} + {b.below}", (a, b))
    return _flattened(a, b, scope.pick(b.below, b.below, *SIZES))


def indirect(scope, counter, below=None, negative=False):
    below = below or scope.pick(*SIZES)
    ctype = scope.pick("int", "long", "Py_ssize_t", *["unsigned int"] * (not negative))
    array = scope.array("index", ctype, 1, below=below, negative=negative)
    source = element(array, [plain(counter)])
    return Index(str(source), f"max({below}, 1)", (counter,), (source,))


def fixed(scope):
    last = [("-1", "1")] * scope.wraparound
    return Index(*scope.pick(("0", "1"), ("2", "3"), ("d", "d + 1"), *last))


def any_index(scope):
    counter = scope.pick(*scope.counters, scope.counters[-1])
    form = scope.weighted({"plain": 10, "one": 5, "many": 2, "mixed": 2, "data": 1.5, "fixed": 1})
    if form == "fixed":
        return fixed(scope)
    if form == "mixed":
        return _mixed(scope, counter, scope.pick(*scope.counters))
    if form == "data":
        return indirect(scope, counter, negative=scope.wraparound and scope.chance(0.3))
    if form == "plain":
        return plain(counter)
    return (_one_to_one if form == "one" else _many_to_one)(scope, counter)


def anywhere(scope, array):
    return element(array, [any_index(scope) for _ in range(array.rank)])


def _own_indexes(scope):
    """Indexes that differ from one iteration of the prange to the next, for most data."""
    counters = [scope.counters[0], *(c for c in scope.counters[1:3] if scope.chance(0.85))]
    if len(counters) == 2 and scope.chance(0.25):
        outer, inner = scope.random.sample(counters, 2)
        return [_flattened(outer, inner, inner.below)]
    indexes = [plain(c) if scope.chance(0.75) else _one_to_one(scope, c) for c in counters]
    if scope.chance(0.05):
        indexes[0] = indirect(scope, counters[0], "n", scope.wraparound and scope.chance(0.3))
    if len(indexes) < 3 and scope.chance(0.15):
        indexes.append(any_index(scope))
    if scope.chance(0.25):
        scope.random.shuffle(indexes)
    return indexes


def _owned(scope, kind):
    """Places written so far whose counters are still in scope."""
    visible = {counter.text for counter in scope.counters}
    return [
        (array, indexes)
        for array, indexes, wraps in scope.names.owned
        if kind in (None, kind_of(array.ctype))
        and wraps <= scope.wraparound
        and all(counter.text in visible for index in indexes for counter in index.counters)
    ]


def _near(scope, array, indexes):
    """A place that differs from an owned one in one respect, and so may be another iteration's."""
    indexes = list(indexes)
    if len(indexes) > 1 and scope.chance(0.2):
        return element(array, indexes[::-1])
    indexes[scope.random.randrange(len(indexes))] = any_index(scope)
    return element(array, indexes)


def _in_row(scope, kind, writing):
    choices = [
        (row, counter)
        for row in scope.rows
        for counter in scope.counters
        if counter.below == row.below
        and kind in (None, kind_of(row.ctype))
        and row.writable >= writing
    ]
    if not choices or scope.chance(0.4):
        return None
    row, counter = scope.pick(*choices)
    index = counter.text if scope.chance(0.8) else f"{row.below} - 1 - {counter.text}"
    text = f"{row.name}[{row.prefix}{index}]"
    return node("place", text, uses=[row.name, counter.text]), row.ctype


def _revisited(scope, kind, probability):
    owned = _owned(scope, kind)
    if owned and scope.chance(scope.hazard):
        array, indexes = scope.pick(*owned)
        return _near(scope, array, indexes), array.ctype
    if owned and scope.chance(probability):
        array, indexes = scope.pick(*owned)
        return element(array, indexes), array.ctype
    return None


def readable(scope, kind):
    if found := _in_row(scope, kind, False) or _revisited(scope, kind, 0.2):
        return found[0]
    roles = ("input", "bins", "marks") if scope.chance(scope.hazard) else ("input",)
    known = [a for role in roles for a in scope.arrays(role) if kind_of(a.ctype) == kind]
    if scope.chance(len(known) / (len(known) + 0.8)):
        return anywhere(scope, scope.pick(*known))
    rank = scope.pick(1, min(len(scope.counters), 2), min(len(scope.counters), 3), 2)
    return anywhere(scope, scope.array("input", scope.ctype(kind), rank))


def _output(scope, kind, rank):
    """A target is what an earlier loop read."""
    for array in scope.arrays("target"):
        if array.rank == rank and kind in (None, kind_of(array.ctype)):
            array.role = "output"
            return array
    return scope.array("output", scope.ctype(kind), rank)


def writable(scope, kind=None):
    """A place and its type."""
    if found := _in_row(scope, kind, True) or _revisited(scope, kind, 0.3):
        return found
    indexes = _own_indexes(scope)
    array = _output(scope, kind, len(indexes))
    array.separate = not scope.hazard and not any(index.sources for index in indexes)
    scope.names.owned.append((array, indexes, scope.wraparound))
    place = _near(scope, array, indexes) if scope.chance(scope.hazard / 2) else None
    return place or element(array, indexes), array.ctype
