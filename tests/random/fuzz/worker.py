"""Calls both builds of a module's functions. It is a process of its own, because the instruction
set is fixed at import, and because a crash must not end the campaign.

It reads a pickled task from standard input, and writes a line of JSON before and after each call.
"""

import faulthandler
import json
import os
import pickle
import random
import re
import sys
import traceback
from collections import Counter

import numpy as np
from loading import load

import cyoffload

from .arguments import Arguments

_SECONDS_FOR_A_CALL = 180
# Small inputs would get few of these by themselves. The first that fits is used.
_KERNELS = ("", "teams:4,boxes:1,threads:2", "boxes:4,teams:8,threads:4", "teams:64,boxes:2")


def _outcome(function, values):
    """What it returned, or how it raised."""
    try:
        return function(*values), None
    except (IndexError, ZeroDivisionError) as error:
        frames = traceback.extract_tb(error.__traceback__)[1:]
        return None, f"{error!r} at lines {[frame.lineno for frame in frames]}"


def _outcome_on_arrays(function, program, arguments):
    """A view that overlaps itself or another stays NumPy's."""
    views = arguments.named
    moved = {
        array.name: _as_array(views[array.name], array.order)
        for array in program.arrays
        if array.name in arguments.memory and all(views[array.name].strides)
    }
    arguments.named = views | moved
    outcome = _outcome(function, arguments.values)
    for name, array in moved.items():
        member = "v" if array.dtype.names else ...
        views[name][member] = np.asarray(array)[member]
    return outcome


def _as_array(view, order):
    if order == "F":
        return cyoffload.asarray(view.T.copy()).T
    backwards = tuple(slice(None, None, -1 if stride < 0 else 1) for stride in view.strides)
    return cyoffload.asarray(view[backwards].copy())[backwards]


def _memory_difference(got, want):
    for name, items in want.memory.items():
        ours = got.memory[name]
        if items.dtype.kind == "f":
            for array in (ours, items):
                array[np.isnan(array)] = np.nan
        if not np.array_equal(ours.base, items.base):
            bits = f"u{items.itemsize}"
            wrong = np.flatnonzero(ours.view(bits) != items.view(bits))
            return f"{len(wrong)} items under {name} differ, at {wrong[:4]}: " + (
                f"{ours[wrong[:4]].tolist()} should be {items[wrong[:4]].tolist()}"
            )
    return None


def _undo_later_iterations(program, got, want, before):
    """They may have run despite an error, but what the oracle wrote before it must be there."""
    separate = {array.name for array in program.arrays if array.separate}
    for name, items in want.memory.items():
        bits = f"u{items.itemsize}"
        settled = (items.view(bits) != before.memory[name].view(bits)) & (name in separate)
        got.memory[name][~settled] = items[~settled]


def compare(stock, ours, program, call, device):
    """How the two differ, if they do, and the launches: none for an empty loop."""
    before = Arguments(program, call)
    expected, actual = before.copy(), before.copy()
    want, wanted_error = _outcome(stock, expected.values)
    print(json.dumps({"stock": "returned"}), flush=True)
    with cyoffload.device(device), cyoffload.trace() as trace:
        if call.on_arrays:
            got, error = _outcome_on_arrays(ours, program, actual)
        else:
            got, error = _outcome(ours, actual.values)
    if error != wanted_error:
        return f"raised {error}, but should raise {wanted_error}", trace.launches
    if error:
        _undo_later_iterations(program, actual, expected, before)
    if repr(got) != repr(want):
        return f"returned {got}, but should return {want}", trace.launches
    return _memory_difference(actual, expected), trace.launches


def _miss(launch, device):
    return None if launch.device.startswith(device) else launch.reason or launch.device


def main():
    libraries, device, calls, enough = pickle.load(sys.stdin.buffer)
    modules = [load(library) for library in libraries]
    faulthandler.enable()
    arrivals = Counter()
    for name, program, call in calls:
        if arrivals[name] >= enough:
            print(json.dumps({"difference": None}), flush=True)
            continue
        faulthandler.dump_traceback_later(_SECONDS_FOR_A_CALL, exit=True)
        os.environ["CYOFFLOAD_KERNEL"] = random.Random(call.seed).choice(_KERNELS)
        functions = (getattr(module, name) for module in modules)
        difference, launches = compare(*functions, program, call, device)
        misses = [_miss(launch, device) for launch in launches]
        arrivals[name] += bool(misses) and not any(misses)
        kernels = re.findall(r"its kernel is (\w+):(?!1\.)", " ".join(x.reason for x in launches))
        report = {"difference": difference, "misses": misses, "kernels": kernels}
        print(json.dumps(report), flush=True)


if __name__ == "__main__":
    main()
