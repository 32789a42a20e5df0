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

import numpy as np
import oracle

import cyoffload

from .arguments import Arguments

_SECONDS_FOR_A_CALL = 180
# Small inputs would get few of these by themselves. The first that fits is used.
_KERNELS = ("", "teams:4,boxes:1,threads:2", "boxes:4,teams:8,threads:4", "teams:64,boxes:2")


def _outcome(function, arguments):
    """What it returned, or how it raised."""
    try:
        return function(*arguments.values), None
    except (IndexError, ZeroDivisionError) as error:
        frames = traceback.extract_tb(error.__traceback__)[1:]
        return None, f"{error!r} at lines {[frame.lineno for frame in frames]}"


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
    expected, actual = Arguments(program, call), Arguments(program, call)
    want, wanted_error = _outcome(stock, expected)
    print(json.dumps({"stock": "returned"}), flush=True)
    with cyoffload.device(device), cyoffload.trace() as trace:
        got, error = _outcome(ours, actual)
    if error != wanted_error:
        return f"raised {error}, but should raise {wanted_error}", trace.launches
    if error:
        _undo_later_iterations(program, actual, expected, Arguments(program, call))
    if repr(got) != repr(want):
        return f"returned {got}, but should return {want}", trace.launches
    return _memory_difference(actual, expected), trace.launches


def _miss(launch, device):
    """A device that meets an error hands the loop back, perhaps with nothing completed."""
    arrived = launch.device.startswith(device) or " handed iteration " in launch.reason
    return None if arrived else launch.reason or launch.device


def main():
    libraries, device, calls = pickle.load(sys.stdin.buffer)
    modules = [oracle.load(library) for library in libraries]
    faulthandler.enable()
    for name, program, call in calls:
        faulthandler.dump_traceback_later(_SECONDS_FOR_A_CALL, exit=True)
        os.environ["CYOFFLOAD_KERNEL"] = random.Random(call.seed).choice(_KERNELS)
        functions = (getattr(module, name) for module in modules)
        difference, launches = compare(*functions, program, call, device)
        misses = [_miss(launch, device) for launch in launches]
        kernels = re.findall(r"its kernel is (\w+):(?!1\.)", " ".join(x.reason for x in launches))
        report = {"difference": difference, "misses": misses, "kernels": kernels}
        print(json.dumps(report), flush=True)


if __name__ == "__main__":
    main()
