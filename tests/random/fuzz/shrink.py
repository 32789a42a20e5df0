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


def _failures(programs, failure, openmp):
    calls = list(_smaller_calls(failure.call)) if len(programs) == 1 else [failure.call]
    try:
        with Batch(programs, openmp) as batch:
            outcomes = batch.run(failure.target, lambda _: calls)
    except BuildError:
        return []
    return [outcome for outcome in outcomes if outcome.difference]


def shrink(failure, seconds, openmp=False):
    """The smallest failure found in about that time."""
    deadline = time.monotonic() + seconds
    useless, promising = set(), []
    while time.monotonic() < deadline:
        program = failure.program
        # Cuts that each kept the failure are likely to keep it together.
        together = [dict(promising[:count][::-1]) for count in (16, 8, 4, 2)] if promising else []
        combined = {p.source(): p for p in map(program.edited, together) if not p.loop.free_names()}
        combined.pop(program.source(), None)
        cuts = [edit for edit in _cuts(program) if _identity(edit) not in useless]
        singles = [(edit, program.edited(dict([edit]))) for edit in cuts[:_CANDIDATES]]
        if not singles:
            break
        found = _failures([*combined.values(), *(p for _, p in singles)], failure, openmp)
        failing = {id(outcome.program) for outcome in found}
        promising = [edit for edit, p in singles if id(p) in failing]
        useless |= {_identity(edit) for edit, p in singles if id(p) not in failing}
        failure = min([failure, *found], key=lambda outcome: _size(outcome.program))
    return [failure, *_failures([failure.program], failure, openmp)][-1]
