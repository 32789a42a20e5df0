"""One round is one module of random programs, called on each target."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from functools import partial

from processor import INSTRUCTION_SETS

from .arguments import choose_call
from .batch import Batch
from .program import generate

_CALLS = 4  # Of each program, on each target.


@dataclass
class Tally:
    programs: int = 0
    rejected: int = 0  # By stock Cython.
    broken_builds: int = 0  # Modules that only stock Cython can build.
    launches: Counter = field(default_factory=Counter)  # By target.
    offloaded: Counter = field(default_factory=Counter)  # Programs with a call wholly on it.
    misses: defaultdict = field(default_factory=partial(defaultdict, Counter))
    kernels: Counter = field(default_factory=Counter)
    failures: list = field(default_factory=list)  # The first of each program.

    def add(self, other):
        self.programs += other.programs
        self.rejected += other.rejected
        self.broken_builds += other.broken_builds
        self.launches += other.launches
        self.offloaded += other.offloaded
        self.kernels += other.kernels
        self.failures += other.failures
        for target, reasons in other.misses.items():
            self.misses[target] += reasons

    def share_on(self, target):
        return self.offloaded[target] / max(self.programs, 1)

    def __str__(self):
        shares = (f"{t} {self.offloaded[t]} ({self.share_on(t):.0%})" for t in self.launches)
        return (
            f"{self.programs} regions, {len(self.failures)} failing, {self.rejected} not valid; "
            f"ran on {', '.join(shares)}; {self.launches.total()} launches; "
            f"kernels: {dict(self.kernels)}"
        )


def targets_for(devices):
    return [t for device in devices for t in (INSTRUCTION_SETS if device == "cpu" else [device])]


def play(seeds, targets, build, device_calls=_CALLS):
    """A device compiles a kernel for most calls, so it may stop after `device_calls`."""
    with Batch(map(generate, seeds), build) as batch:
        tally = Tally(len(batch.programs), len(seeds) - len(batch.programs))
        failures = {}
        for target in targets:
            enough = _CALLS if target in INSTRUCTION_SETS else device_calls
            outcomes = batch.run(target, partial(_calls, target), enough)
            tally.offloaded[target] = len({o.program for o in outcomes if o.offloaded})
            for outcome in outcomes:
                tally.launches[target] += len(outcome.misses)
                tally.misses[target].update(map(_without_names, filter(None, outcome.misses)))
                tally.kernels.update(outcome.kernels)
                if outcome.difference and not (build.openmp and outcome.undecided):
                    failures.setdefault(outcome.program.seed, outcome)
    tally.failures = list(failures.values())
    return tally


def _calls(target, program):
    kind = target.partition(":")[0]
    return [choose_call(program, f"{program.seed}/{kind}{k}") for k in range(_CALLS)]


def _without_names(reason):
    return re.sub(r"\d+", "#", reason.splitlines()[0])[:140]
