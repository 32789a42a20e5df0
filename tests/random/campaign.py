"""Compares random prange regions with stock Cython until the time is up.

Failures are printed as they are found, and again once they have been shrunk.
"""

import argparse
import itertools
import os
import sys
import time
from concurrent.futures import FIRST_COMPLETED, ProcessPoolExecutor, wait
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1]))  # For the oracle.

from fuzz.batch import Build, BuildError
from fuzz.rounds import Tally, play, targets_for
from fuzz.shrink import shrink

import cyoffload


def parse_options():
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--jobs", type=int, default=len(os.sched_getaffinity(0)), help="modules at a time")
    add("--seed", default="0", help="the regions are named SEED.0, SEED.1, ...")
    add("--seconds", type=float, default=300, help="no module is started after this time")
    add("--devices", nargs="+", help="cpu, baseline, avx2, avx512, opencl, cuda:0 ... (all found)")
    add("--regions", type=int, default=100, help="in one module")
    add("--modules", type=int, help="no more than this many are started")
    add("--device-calls", type=int, default=1, help="of each region, up to 4")
    add(
        "--unoptimised",
        action="store_true",
        help="switch off the C compiler's and PoCL's optimisers",
    )
    add("--shrink-seconds", type=float, default=90, help="for each failure; 0 shrinks none")
    add("--most-shrunk", type=int, default=8, help="later failures are only named")
    add("--stop-at-failure", action="store_true", help="start no module after one")
    add("--openmp", action="store_true", help="build cyoffload's modules with OpenMP")
    add("--only", nargs="+", metavar="REGION", help="run just these regions, such as 0.17")
    return parser.parse_args()


def play_module(seeds, *settings):
    try:
        return play(seeds, *settings)
    except BuildError as error:
        print(f"FAILED to build regions {seeds[0]} to {seeds[-1]}:\n{error}", flush=True)
        return Tally(broken_builds=1)


def show(failure, seconds, build):
    print(f"\n{shrink(failure, seconds, build) if seconds else failure}", flush=True)


class Campaign:
    def __init__(self, options):
        self.options = options
        self.targets = targets_for(options.devices or [d.name for d in cyoffload.devices()])
        self.build = Build(options.openmp, not options.unoptimised)
        self.tally = Tally()
        self.start = time.monotonic()

    def run(self):
        modules = itertools.islice(self._modules(), self.options.modules)
        playing = self.targets, self.build, self.options.device_calls
        showing = self.options.shrink_seconds, self.build
        with ProcessPoolExecutor(self.options.jobs) as pool:
            running = set()
            while True:
                room = max(self.options.jobs - len(running), 0)
                running |= {
                    pool.submit(play_module, s, *playing) for s in itertools.islice(modules, room)
                }
                if not running:
                    break
                done, running = wait(running, return_when=FIRST_COMPLETED)
                for tally in filter(None, (future.result() for future in done)):
                    running |= {pool.submit(show, f, *showing) for f in self._record(tally)}
        for target in self.targets[-2:]:
            for reason, count in self.tally.misses[target].most_common(8):
                print(f"{count:6} not on {target}: {reason}")
        return bool(self.tally.failures or self.tally.broken_builds)

    def _modules(self):
        options = self.options
        if options.only:
            yield options.only
            return
        names = (f"{options.seed}.{number}" for number in itertools.count())
        while time.monotonic() - self.start < options.seconds:
            if options.stop_at_failure and self.tally.failures:
                return
            yield list(itertools.islice(names, options.regions))

    def _record(self, tally):
        """Returns the failures to show."""
        room = max(self.options.most_shrunk - len(self.tally.failures), 0)
        self.tally.add(tally)
        for failure in tally.failures:
            print(f"FAILED {failure.call.seed} on {failure.target}: {failure.difference}")
        print(f"[{time.monotonic() - self.start:4.0f} s] {self.tally}", flush=True)
        return tally.failures[:room]


if __name__ == "__main__":
    sys.exit(Campaign(parse_options()).run())
