"""Follows the first calls of a process with empty caches, while the scheduler starts a GPU."""

import argparse
import itertools
import os
import tempfile
import time
from pathlib import Path
from timeit import timeit

import cyoffload

from .cases import Case
from .runners import prepare, way_of_building
from .worker import run_in_new_process
from .workloads import WORKLOADS


def follow(case: Case, seconds: float, with_stock: bool) -> str:
    arguments = case.arguments()
    text = f"{case.name} {case.count}:"
    if with_stock:
        stock = prepare(case, "stock", arguments, pool=False)
        text += f" stock {min(timeit(stock, number=1) for _ in range(2)) * 1e3:.2f} ms;"
    call = prepare(case, "auto", arguments, pool=False)
    calls: list[tuple[str, float]] = []
    deadline = time.perf_counter() + seconds
    while not calls or time.perf_counter() < deadline:
        with cyoffload.trace() as trace:
            took = timeit(call, number=1)
        calls.append((trace.launches[-1].device, took * 1e3))
    for device, group in itertools.groupby(calls, key=lambda each: each[0]):
        times = [took for _, took in group]
        text += (
            f" {len(times)} on {device}"
            f" (first {times[0]:.2f}, slowest {max(times):.2f}, last {times[-1]:.2f} ms);"
        )
    driver = "libcuda" in Path("/proc/self/maps").read_text()
    return f"{text} {'a' if driver else 'no'} driver. {trace.launches[-1].reason}"


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.first_calls", description=__doc__)
    parser.add_argument("workload", choices=WORKLOADS)
    parser.add_argument("count", type=float)
    parser.add_argument("--seconds", type=float, default=1, help="for how long to go on calling")
    parser.add_argument("--no-stock", action="store_true", help="where it would take too long")
    options = parser.parse_args()
    case = Case(options.workload, str(int(options.count)), "contiguous", "off")
    for runner in ("stock", "auto"):
        case.build(str(way_of_building(case, runner, pool=False))).make()
    with tempfile.TemporaryDirectory() as cache:
        os.environ["CYOFFLOAD_CACHE_DIR"] = cache
        print(run_in_new_process(follow, case, options.seconds, not options.no_stock))


if __name__ == "__main__":
    main()
