"""Times cyoffload beside its peers, after checking each result against the oracle."""

import argparse
import importlib.util
import itertools
import json
import os
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import asdict, replace
from pathlib import Path

import cyoffload

from . import arrays, tables
from .cases import FOLDER, SHARES_OF_LARGE, Case
from .measure import Measurement, Method, compile_numba, device_bandwidth, first_call, measure
from .runners import CPU_PEERS, GPU_PEERS, PEERS, way_of_building
from .worker import Worker, run_in_new_process
from .workloads import ALL_WORKLOADS, WORKLOADS

SIZES = "tiny, small, medium, large, huge, or a count such as 100 or 3e6"


def size(text: str) -> str:
    if text in ("tiny", *SHARES_OF_LARGE):
        return text
    return str(max(1, int(float(text))))


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    add = parser.add_argument
    add("--workloads", nargs="+", choices=ALL_WORKLOADS, default=list(WORKLOADS))
    add("--sizes", nargs="+", type=size, default=["medium"], help=SIZES)
    add("--layouts", nargs="+", choices=["contiguous", "strided"], default=["contiguous"])
    add("--checks", nargs="+", choices=["off", "on"], default=["off"])
    add("--pins", nargs="*", help="default: auto, cpu, and cuda if there is one")
    add("--peers", nargs="*", choices=PEERS, help="default: those that can run, but serial")
    add("--pool", action="store_true", help="build cyoffload's modules without OpenMP")
    add("--resident", action="store_true", help="leave the arrays on the GPU: time no copies")
    add("--first-calls", action="store_true", help="also time first calls in new processes")
    add("--serial-oracle", action="store_true", help="use the serial oracle on large inputs too")
    add("--seconds", type=float, default=0.25, help="time spent on each measurement")
    add("--warm-up", type=float, default=0.5, help="time that `auto` is given first")
    add("--timeout", type=float, default=120, help="time after which a runner is given up")
    add("--json", type=Path, default=FOLDER / "results.json", help="where results are saved")
    return parser.parse_args()


def choose_runners(options: argparse.Namespace) -> list[str]:
    has_cuda = any(device.kind == "cuda" for device in cyoffload.devices())
    pins, peers = options.pins, options.peers
    if options.resident:
        return [*(GPU_PEERS if peers is None else peers), *(pins or ["cuda", "opencl"])]
    if pins is None:
        pins = ["auto", "cpu", "cuda"] if has_cuda else ["auto", "cpu"]
    if peers is None:
        peers = [
            peer
            for peer in (CPU_PEERS + GPU_PEERS if has_cuda else CPU_PEERS)
            if peer == "stock" or importlib.util.find_spec(peer.replace("-", "_"))
        ]
    return [*peers, *pins]


def build(cases: list[Case], runners: list[str], method: Method) -> None:
    """A build that fails is reported here, and costs only the runners that need it."""
    builds = {
        case.build(way)
        for case in cases
        for way in [
            method.reference(case),
            *(way_of_building(case, r, method.pool) for r in runners),
        ]
        if way
    }
    samples = {replace(case, size="100", checks="off") for case in cases if "numba" in runners}
    print(f"Building {len(builds)} modules in {FOLDER}...", file=sys.stderr)
    with ThreadPoolExecutor(arrays.CORES) as pool:
        jobs = [pool.submit(each.make) for each in sorted(builds, key=lambda each: each.way)]
        jobs += [pool.submit(run_in_new_process, compile_numba, case) for case in samples]
    for error in filter(None, (job.exception() for job in jobs)):
        print(error, file=sys.stderr)


def attempt(worker: Worker, case: Case, runner: str, method: Method, apart: bool) -> Measurement:
    try:
        result = worker.run(measure, case, runner, method)
        if apart and runner not in PEERS:
            with tempfile.TemporaryDirectory() as cache:
                job = first_call, case, runner, method, cache
                result.cold_cache_seconds = run_in_new_process(*job)
                result.warm_cache_seconds = run_in_new_process(*job)
    except Exception as error:
        return Measurement(error=f"{type(error).__name__}: {str(error)[:1000]}")
    return result


def save(path: Path, results: dict[Case, tables.Row], method: Method, bandwidth: float) -> None:
    record = {
        "cores": arrays.CORES,
        "devices": {device.name: device.description for device in cyoffload.devices()},
        "memory_bytes_per_second": bandwidth,
        "method": asdict(method),
        "results": [
            {**asdict(case), "count": case.count, "runner": runner, **asdict(result)}
            for case, row in results.items()
            for runner, result in row.items()
        ],
    }
    path.write_text(json.dumps(record, indent=1))


def run(options: argparse.Namespace, worker: Worker) -> int:
    runners = choose_runners(options)
    method = Method(
        options.seconds,
        options.warm_up,
        options.timeout,
        options.pool,
        options.serial_oracle,
        options.resident,
    )
    settings = list(itertools.product(options.sizes, options.layouts, options.checks))
    groups = [[Case(name, *setting) for name in options.workloads] for setting in settings]
    build([case for group in groups for case in group], runners, method)
    bandwidth = worker.run(device_bandwidth) if method.resident else arrays.memory_bandwidth()
    results: dict[Case, tables.Row] = {}
    for group in groups:
        for case in group:
            row = {r: attempt(worker, case, r, method, options.first_calls) for r in runners}
            results[case] = row
            save(options.json, results, method, bandwidth)
            cells = [f"{runner} {tables.time_cell(runner, row[runner])}" for runner in runners]
            print(f"{case.name}: {', '.join(cells)}", file=sys.stderr)
        rows = {case.name: results[case] for case in group}
        setting = group[0].setting + (", resident" if method.resident else ", host to host")
        tables.print_results(setting, rows, runners, bandwidth)
        sys.stdout.flush()
    return int(any(result.error for row in results.values() for result in row.values()))


def main() -> int:
    options = parse_options()
    FOLDER.mkdir(exist_ok=True)
    # The worker saves its history as it exits, so it must end before the cache is removed.
    with tempfile.TemporaryDirectory() as cache, closing(Worker()) as worker:
        # No kernel or history from an earlier run may help this one.
        os.environ["CYOFFLOAD_CACHE_DIR"] = cache
        os.environ["NUMBA_CACHE_DIR"] = str(FOLDER / "numba")
        return run(options, worker)


if __name__ == "__main__":
    sys.exit(main())
