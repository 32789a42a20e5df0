"""One round is one module of random programs, called on each target."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field

from .arguments import choose_call
from .batch import INSTRUCTION_SETS, Batch
from .program import generate

# A device compiles a kernel for most calls, while the CPU's code is built already.
_CALLS_ON_CPU = 12
_CALLS_ON_DEVICE = 3


@dataclass
class Tally:
    programs: int = 0
    rejected: int = 0  # By stock Cython.
    launches: Counter = field(default_factory=Counter)  # By target.
    misses: defaultdict = field(default_factory=lambda: defaultdict(Counter))
    kernels: Counter = field(default_factory=Counter)
    failures: list = field(default_factory=list)  # The first of each program.

    def add(self, other):
        self.programs += other.programs
        self.rejected += other.rejected
        self.launches += other.launches
        self.kernels += other.kernels
        self.failures += other.failures
        for target, reasons in other.misses.items():
            self.misses[target] += reasons

    def share_on(self, target):
        return 1 - self.misses[target].total() / max(self.launches[target], 1)

    def __str__(self):
        shares = (f"{t} {count} ({self.share_on(t):.0%})" for t, count in self.launches.items())
        return (
            f"{self.programs} regions, {len(self.failures)} failing, {self.rejected} not valid; "
            f"launches (share that ran there): {', '.join(shares)}; kernels: {dict(self.kernels)}"
        )


def targets_for(devices):
    return [t for device in devices for t in (INSTRUCTION_SETS if device == "cpu" else [device])]


def play(seeds, targets, openmp=False):
    with Batch(map(generate, seeds), openmp) as batch:
        tally = Tally(len(batch.programs), len(seeds) - len(batch.programs))
        failures = {}
        for target in targets:
            count = _CALLS_ON_CPU if target in INSTRUCTION_SETS else _CALLS_ON_DEVICE

            def calls_for(program, count=count):
                return [choose_call(program, f"{program.seed}/{k}") for k in range(count)]

            for outcome in batch.run(target, calls_for):
                tally.launches[target] += len(outcome.misses)
                tally.misses[target].update(map(_without_names, filter(None, outcome.misses)))
                tally.kernels.update(outcome.kernels)
                if outcome.difference:
                    failures.setdefault(outcome.program.seed, outcome)
    tally.failures = list(failures.values())
    return tally


def _without_names(reason):
    return re.sub(r"\d+", "#", reason.splitlines()[0])[:140]
