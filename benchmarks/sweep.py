"""Sets the scheduler's choice against stock Cython and each pin, from 10 elements upwards.

The runners of a case take turns in one process, so that all meet the same noise. A time is the
median of their turns' means, and so includes what the scheduler spends on trying other places.
A point that misses a target gets a second look, which counts: a longer warm-up, and more turns.
"""

import argparse
import json
import math
import shutil
import statistics
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass, replace
from functools import cache, partial
from pathlib import Path
from timeit import timeit
from typing import Any

import cyoffload
from cyoffload._side_by_side import import_module

from . import arrays
from .cases import FOLDER, Build, Case
from .measure import Problem, pinned
from .runners import way_of_building
from .workloads import WORKLOADS

Call = Callable[[], Any]

# Below this no GPU can win, and above that one thread cannot.
SHORTEST_FOR_GPU, LONGEST_FOR_SERIAL = 1e-5, 1e-3
OVER_STOCK, OVER_BEST_PIN = 1.05, 1.10
LONGEST_STALL = 0.03
VARIED_SIZES = 200
FIRST_CALL_ALLOWANCE = 1e-3


@dataclass
class Point:
    case: Case
    seconds: dict[str, float]
    first_call_seconds: dict[str, float]
    ran_on: str
    second_look: bool = False

    @property
    def over_stock(self) -> float:
        return self.seconds["auto"] / self.seconds["stock"]

    @property
    def over_best_pin(self) -> float:
        pins = (seconds for name, seconds in self.seconds.items() if name not in ("auto", "serial"))
        return self.seconds["auto"] / min(pins)

    @property
    def misses(self) -> bool:
        return self.over_stock > OVER_STOCK or self.over_best_pin > OVER_BEST_PIN

    @property
    def first_call_over_stock(self) -> float:
        first = self.first_call_seconds
        return max(first["auto"] - FIRST_CALL_ALLOWANCE, 0) / first["stock"]

    def __str__(self) -> str:
        times = ", ".join(f"{name} {seconds * 1e6:.2f}" for name, seconds in self.seconds.items())
        return (
            f"{self.case.name} {self.case.count}{'*' * self.second_look}: "
            f"{self.over_stock:.2f} of stock, "
            f"{self.over_best_pin:.2f} of the best pin, on {self.ran_on}; µs: {times}"
        )


@cache
def untaught_copy(build: Build, folder: Path) -> Any:
    """Pinned launches teach the scheduler, so `auto` gets a copy of the module to itself."""
    for library in FOLDER.glob(f"{build.path.stem}.*.so"):
        shutil.copy(library, folder)
    return import_module(folder / build.path.name)


def mean_seconds(call: Call, seconds: float) -> float:
    """The first call finds the caches as another runner left them. It counts only if it is long."""
    spent, calls = timeit(call, number=1), 1
    if spent < seconds:
        spent = timeit(call, number=1)
    while spent < seconds:
        batch = min(4 * calls, math.ceil((seconds - spent) * calls / spent))
        spent += timeit(call, number=batch)
        calls += batch
    return spent / calls


def call_each(calls: list[Call]) -> None:
    for call in calls:
        call()


class Sweep:
    def __init__(self, options: argparse.Namespace, folder: Path) -> None:
        self.options, self.folder = options, folder
        self.gpus = ["cuda"] * any(device.kind == "cuda" for device in cyoffload.devices())

    def cases(self, name: str) -> list[Case]:
        options = self.options
        largest = min(WORKLOADS[name].large * options.largest, options.most)
        steps = max(int(largest > 100), round(math.log(largest / 100, options.step)))
        counts = [
            10,
            100,
            *(int(100 * (largest / 100) ** (n / steps)) for n in range(1, steps + 1)),
        ]
        return [Case(name, str(count), options.layout, options.checks) for count in counts]

    def way(self, case: Case, runner: str) -> str:
        way = str(way_of_building(case, runner, self.options.pool))
        return "serial" if way == "oracle" else way  # With the same flags as the others.

    def build(self) -> None:
        cases = [self.cases(name)[0] for name in self.options.workloads]
        builds = {c.build(self.way(c, r)) for c in cases for r in ("stock", "serial", "auto")}
        with ThreadPoolExecutor(arrays.CORES) as pool:
            list(pool.map(Build.make, sorted(builds, key=lambda build: build.way)))

    def function(self, case: Case, runner: str) -> Any:
        way = self.way(case, runner)
        if runner != "auto":
            return case.function(way)
        return getattr(untaught_copy(case.build(way), self.folder), case.workload.function)

    def measure(self, case: Case) -> Point:
        options = self.options
        problem = Problem(case, self.way(case, "stock"))
        inputs = [problem.arguments]
        if options.varied:
            sizes = range(case.count + 1, case.count + VARIED_SIZES)
            inputs += [replace(case, size=str(size)).arguments() for size in sizes]
        calls, first = {}, {}

        def enter(runner: str) -> None:
            function = self.function(case, runner)
            each: list[Call] = [partial(function, *arguments.values()) for arguments in inputs]
            calls[runner] = partial(call_each, each) if options.varied else each[0]
            problem.reset()
            with pinned(runner):
                start = time.perf_counter()
                returned = each[0]()
                first[runner] = time.perf_counter() - start
            problem.check(returned, lenient=False)

        for runner in ("stock", "auto", "cpu"):
            enter(runner)
        warm = mean_seconds(calls["auto"], options.warm_up) / len(inputs)
        for runner in self.gpus * (warm > SHORTEST_FOR_GPU):
            enter(runner)
        if warm < LONGEST_FOR_SERIAL / arrays.CORES:
            enter("serial")

        def look(turns: int) -> Point:
            seconds = {r: s / len(inputs) for r, s in self.take_turns(calls, turns).items()}
            with cyoffload.trace() as trace:
                calls["auto"]()
            ran_on = Counter(launch.device for launch in trace.launches).most_common(1)[0][0]
            return Point(case, seconds, first, ran_on)

        point = look(options.turns)
        if not point.misses:
            return point
        mean_seconds(calls["auto"], options.second_warm_up)
        return replace(look(2 * options.turns + 1), second_look=True)

    def take_turns(self, calls: dict[str, Call], turns: int) -> dict[str, float]:
        times: dict[str, list[float]] = {runner: [] for runner in calls}
        for _ in range(turns):
            for runner, call in calls.items():
                # One that is far behind needs no more turns, unless a stall could explain that.
                so_far = times[runner]
                is_sure = len(so_far) > 1 or sum(so_far) > LONGEST_STALL
                if is_sure and min(so_far) > 1.5 * max(times["auto"]):
                    continue
                time.sleep(self.options.pause)
                with pinned(runner):
                    times[runner].append(mean_seconds(call, self.options.seconds))
        return {runner: statistics.median_low(each) for runner, each in times.items()}


def summarise(points: list[Point]) -> None:
    print(f"\n{sum(point.second_look for point in points)} points needed a second look (*).")
    for title, ratio, limit in (
        ("Warm, over stock", lambda point: point.over_stock, OVER_STOCK),
        ("Warm, over the best pin", lambda point: point.over_best_pin, OVER_BEST_PIN),
        (
            "First call less 1 ms, over stock's",
            lambda point: point.first_call_over_stock,
            OVER_STOCK,
        ),
    ):
        worst = sorted(points, key=ratio, reverse=True)
        misses = [point for point in worst if ratio(point) > limit]
        print(f"\n{title}: {len(misses)} of {len(points)} above {limit}")
        for point in misses or worst[:1]:
            print(f"  {ratio(point):.2f}  {point}")
    print("\nOn 100 elements, ns over stock without OpenMP:")
    for point in points:
        if point.case.count == 100 and "serial" in point.seconds:
            print(
                f"  {point.case.name} {(point.seconds['auto'] - point.seconds['serial']) * 1e9:.0f}"
            )


def save(path: Path, points: list[Point]) -> None:
    results = [
        asdict(point.case)
        | {"count": point.case.count, "runner": runner, "seconds": seconds, "error": ""}
        | {"first_call_seconds": point.first_call_seconds[runner]}
        for point in points
        for runner, seconds in point.seconds.items()
    ]
    path.write_text(json.dumps({"cores": arrays.CORES, "results": results}))


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m benchmarks.sweep", description=__doc__)
    add = parser.add_argument
    add("--workloads", nargs="+", choices=WORKLOADS, default=list(WORKLOADS))
    add("--largest", type=float, default=1, help='the last size, as a share of "large"')
    add("--most", type=float, default=math.inf, help="the last size, as a count")
    add("--step", type=float, default=4, help="about the factor from one size to the next")
    add("--layout", choices=["contiguous", "strided"], default="contiguous")
    add("--checks", choices=["off", "on"], default="off")
    add("--pool", action="store_true", help="build cyoffload's modules without OpenMP")
    add("--varied", action="store_true", help=f"go round {VARIED_SIZES} sizes next to each")
    add("--warm-up", type=float, default=0.1, help="time that `auto` is given first")
    add("--second-warm-up", type=float, default=0.5, help="the same before a second look")
    add("--turns", type=int, default=5)
    add("--seconds", type=float, default=0.01, help="time spent on each turn")
    add("--pause", type=float, default=0, help="before each turn, for spinning threads to sleep")
    add("--build-only", action="store_true")
    add("--json", type=Path, default=FOLDER / "sweep.json", help="for `benchmarks.plot`")
    return parser.parse_args()


def main() -> None:
    options = parse_options()
    with tempfile.TemporaryDirectory() as folder:
        sweep = Sweep(options, Path(folder))
        sweep.build()
        if options.build_only:
            return
        points = []
        for name in options.workloads:
            for case in sweep.cases(name):
                points.append(sweep.measure(case))
                print(points[-1], flush=True)
            save(options.json, points)
    summarise(points)


if __name__ == "__main__":
    main()
