"""Checks and times one runner on one case. This runs in a worker, which a crash may end."""

import faulthandler
import functools
import importlib
import os
import statistics
import time
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass, field
from timeit import timeit
from typing import Any

import numpy as np

import cyoffload

from . import arrays
from .cases import Case
from .runners import PEER_MODULES, PEERS, prepare, prepare_resident

# Idle threads spin for some milliseconds, and would take cores from the next runner.
SETTLE_SECONDS = 0.05
# Other compilers contract and reorder, which moves the last bits and a few rounded results.
PEER_RTOL = {np.dtype(np.float32): 1e-4, np.dtype(np.float64): 1e-9}
PEER_DIFFERING_SHARE = 0.01


@dataclass(frozen=True)
class Method:
    seconds: float  # Spent on a runner's timed calls.
    warm_up: float  # Given first to the scheduler, to learn and to start a device.
    timeout: float
    pool: bool
    serial_oracle: bool
    resident: bool = False

    def reference(self, case: Case) -> str:
        """Without a race, OpenMP changes only the order of a reduction, and saves minutes."""
        is_quick = case.count * 100 < case.workload.large
        return "oracle" if self.serial_oracle or is_quick or case.workload.races else "stock"


@dataclass
class Measurement:
    error: str = ""
    seconds: float = 0
    median_seconds: float = 0
    first_call_seconds: float = 0
    traffic_bytes: int = 0
    ran_on: list[str] = field(default_factory=list)
    reason: str = ""
    cold_cache_seconds: float = 0
    warm_cache_seconds: float = 0


class Problem:
    """A case's arguments, and what the oracle makes of them."""

    def __init__(self, case: Case, reference: str) -> None:
        self.workload = case.workload
        self.arguments = case.arguments()
        self.written = [arrays.plain(self.arguments[name]) for name in self.workload.written]
        self.initial = [arrays.copy_of(array) for array in self.written]
        returned = case.function(reference)(*self.arguments.values())
        self.expected = [arrays.copy_of(array) for array in self.results(returned)]

    def results(self, returned: Any) -> list[np.ndarray]:
        return self.written or [np.array([returned])]

    def reset(self) -> None:
        for array, initial in zip(self.written, self.initial, strict=True):
            arrays.copy(array, initial)

    def check(self, returned: Any, lenient: bool) -> None:
        for actual, expected in zip(self.results(returned), self.expected, strict=True):
            rtol = max(self.workload.rtol, PEER_RTOL.get(expected.dtype, 0) if lenient else 0)
            share = arrays.differing_share(actual, expected, rtol, self.workload.atol)
            if share > (PEER_DIFFERING_SHARE if lenient else 0):
                raise ArithmeticError(f"wrong: {share:.2%} of a result differs from the oracle's")


problem_for = functools.lru_cache(maxsize=1)(Problem)


def pinned(runner: str) -> Any:
    return nullcontext() if runner in (*PEERS, "auto") else cyoffload.device(runner)


def measure(case: Case, runner: str, method: Method) -> Measurement:
    faulthandler.dump_traceback_later(method.timeout, exit=True)
    problem = problem_for(case, method.reference(case))
    ready = prepare_resident if method.resident else prepare
    call: Any = ready(case, runner, problem.arguments, method.pool)
    timed = call.without_copies if method.resident else call
    result = Measurement(traffic_bytes=case.workload.traffic(problem.arguments))
    problem.reset()
    time.sleep(SETTLE_SECONDS)
    with pinned(runner):
        start = time.perf_counter()
        returned = call()
        result.first_call_seconds = time.perf_counter() - start
        problem.check(returned, lenient=runner in PEER_MODULES)
        if runner == "auto":
            sample(call, method.warm_up)
        times = sample(timed, method.seconds)
        result.seconds, result.median_seconds = min(times), statistics.median(times)
        if runner not in PEERS:
            # The warm calls may have run on another device than the first.
            problem.reset()
            call = ready(case, runner, problem.arguments, method.pool)
            with cyoffload.trace() as trace:
                problem.check(call(), lenient=False)
            result.ran_on = sorted({launch.device for launch in trace.launches})
            result.reason = trace.launches[-1].reason
    faulthandler.cancel_dump_traceback_later()
    return result


def sample(call: Callable[[], Any], seconds: float) -> list[float]:
    """Times of a call, taken for about `seconds`. Short calls are timed in batches."""
    deadline = time.perf_counter() + seconds
    times = [timeit(call, number=1)]
    while time.perf_counter() < deadline:
        batch = int(1e-3 / times[-1]) + 1
        times.append(timeit(call, number=batch) / batch)
    return times


def first_call(case: Case, pin: str, method: Method, cache: str) -> float:
    """The time of one call, the start of a device included: this is for a new process."""
    faulthandler.dump_traceback_later(method.timeout, exit=True)
    os.environ["CYOFFLOAD_CACHE_DIR"] = cache
    call = prepare(case, pin, case.arguments(), method.pool)
    start = time.perf_counter()
    with pinned(pin):
        call()
    return time.perf_counter() - start


def compile_numba(case: Case) -> None:
    """Fills Numba's cache, which can be done while the Cython modules are building."""
    prepare(case, "numba", case.arguments(), pool=False)()


def device_bandwidth() -> float:
    return importlib.import_module(".peers.cupy_gpu", __package__).copy_bandwidth()
