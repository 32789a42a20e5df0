"""Cuts a failing program down. A build is slow, so each one tries many cuts."""

import time
from dataclasses import replace

from .batch import Batch, BuildError
from .scope import SIZES
from .tree import node

_CANDIDATES = 16  # In one module.
_SIMPLEST = {"statement": "pass", "int": "k", "float": "x", "condition": "(n > 0)"}


def _size(program):
    return len(program.source())


def _cuts(program):
    """Each single edit that leaves a valid and shorter program, the deepest cut first."""
    edits = []
    for part in program.loop.walk():
        if part.kind in _SIMPLEST:
            edits.append((part.key, node(part.kind, _SIMPLEST[part.kind])))
            edits += [(part.key, k) for k, c in enumerate(part.children) if c.kind == part.kind]
    by_source, size = {}, _size(program)
    for edit in edits:
        smaller = program.edited(dict([edit]))
        if not smaller.loop.free_names() and _size(smaller) < size:
            by_source.setdefault(smaller.source(), edit)
    return [by_source[source] for source in sorted(by_source, key=len)]


def _identity(edit):
    key, change = edit
    return key, change if isinstance(change, int) else None


def _smaller_calls(call):
    yield call
    for limit in (65, 33, 17, 9, 4, 2):
        yield replace(call, sizes=call.sizes | {s: min(call.sizes[s], limit) for s in SIZES})


def smallest(program, failing, seconds):
    """`failing` picks out, from a list of programs, those that still fail."""
    deadline = time.monotonic() + seconds
    useless, promising = set(), []
    while time.monotonic() < deadline:
        cuts = [edit for edit in _cuts(program) if _identity(edit) not in useless][:_CANDIDATES]
        if not cuts:
            break
        singles = [program.edited(dict([edit])) for edit in cuts]
        found = failing([*_combined(program, promising), *singles])
        promising = [edit for edit, single in zip(cuts, singles, strict=True) if single in found]
        useless |= {_identity(edit) for edit in cuts if edit not in promising}
        program = min([program, *found], key=_size)
    return program


def _combined(program, edits):
    """Cuts that each kept the failure are likely to keep it together."""
    programs = (program.edited(dict(edits[:count][::-1])) for count in (16, 8, 4, 2))
    valid = {p.source(): p for p in programs if not p.loop.free_names()}
    return [p for p in valid.values() if _size(p) < _size(program)]


def shrink(failure, seconds, build):
    """The smallest program, and then call, found to fail in about that time."""

    def failures(programs, calls):
        with Batch(programs, build) as batch:
            return [o for o in batch.run(failure.target, lambda _: calls) if o.difference]

    def failing(programs):
        return [outcome.program for outcome in failures(programs, [failure.call])]

    try:
        program = smallest(failure.program, failing, seconds)
        return [failure, *failures([program], list(_smaller_calls(failure.call)))][-1]
    except BuildError:
        return failure
