"""Times operations on `cyoffload.Array` beside CuPy's, after checking that they agree."""

import argparse
import operator
import sys
import time
from collections.abc import Callable
from functools import partial
from statistics import geometric_mean
from typing import Any

import cupy
import numpy as np

import cyoffload

from .tables import print_table

# Both arguments are square. `xp` is the module whose ufuncs that library's users call.
OPERATIONS: dict[str, Callable[[Any, Any, Any], Any]] = {
    "a + b": lambda xp, a, b: a + b,
    "2.5 * a": lambda xp, a, b: 2.5 * a,
    "a += b": lambda xp, a, b: operator.iadd(a, b),
    "a * b + a": lambda xp, a, b: a * b + a,
    "a / b": lambda xp, a, b: a / b,
    "a < b": lambda xp, a, b: a < b,
    "sqrt(b)": lambda xp, a, b: xp.sqrt(b),
    "exp(b)": lambda xp, a, b: xp.exp(b),
    "a + b[0]": lambda xp, a, b: a + b[0],
    "a[1:, 1:] - a[:-1, :-1]": lambda xp, a, b: a[1:, 1:] - a[:-1, :-1],
    "a + b.T": lambda xp, a, b: a + b.T,
    "a.copy()": lambda xp, a, b: a.copy(),
    "a.T.copy()": lambda xp, a, b: a.T.copy(),
    "a.astype(int32)": lambda xp, a, b: a.astype(np.int32),
    "a[:] = 3": lambda xp, a, b: a.__setitem__(slice(None), 3) or a,
    "float(a.sum())": lambda xp, a, b: float(a.sum()),
    "float(a.max())": lambda xp, a, b: float(a.max()),
    "a.sum(0)": lambda xp, a, b: a.sum(0),
    "a.sum(1)": lambda xp, a, b: a.sum(1),
    "a.reshape(-1, 64).sum(1)": lambda xp, a, b: a.reshape(-1, 64).sum(1),
    "a.min(1)": lambda xp, a, b: a.min(1),
    "a.mean(0)": lambda xp, a, b: a.mean(0),
    "a[1] = 0; float(a[1, 2])": lambda xp, a, b: float((a.__setitem__(1, 0), a[1, 2])[1]),
}

ROUNDS = 5


def sample(result: Any) -> np.ndarray:
    """Rows from all over it, on the host."""
    if isinstance(result, float):
        return np.array(result)
    rows = result[:: 1 + len(result) // 7]
    return rows.get() if isinstance(rows, cupy.ndarray) else np.array(rows)


def seconds_per_call(call: Callable[[], Any], wait: Callable[[], None], calls: int) -> float:
    start = time.perf_counter()
    for _ in range(calls):
        call()
    wait()
    return (time.perf_counter() - start) / calls


def compare(side: int, dtype: str, calls: int) -> dict[str, tuple[float, float]]:
    """Our seconds and CuPy's for each operation: the best of some rounds, taken in turn."""
    random = np.random.default_rng(1)
    row, column = (1 + random.random((2, 2, side))).astype(dtype)
    times = {}
    for name, operation in OPERATIONS.items():
        ours, theirs = (
            partial(operation, xp, *(make(x)[:, None] * make(y) for x, y in (row, column)))
            for xp, make in [(np, partial(cyoffload.asarray, device="cuda")), (cupy, cupy.asarray)]
        )
        with cyoffload.trace() as trace:
            result = ours()
        if {launch.device.partition(":")[0] for launch in trace.launches} != {"cuda"}:
            raise RuntimeError(f"{name} did not run on CUDA:\n{trace}")
        np.testing.assert_allclose(sample(result), sample(theirs()), rtol=1e-4, err_msg=name)
        del result
        rounds = [
            (
                seconds_per_call(ours, cyoffload.synchronize, calls),
                seconds_per_call(theirs, cupy.cuda.runtime.deviceSynchronize, calls),
            )
            for _ in range(ROUNDS)
        ]
        times[name] = min(each for each, _ in rounds), min(each for _, each in rounds)
    return times


def compare_new_shapes() -> tuple[float, float]:
    """Seconds for an addition of a length that it has not had before."""

    def timed(a: Any, wait: Callable[[], None]) -> float:
        lengths = iter(range(1000, len(a)))
        add = lambda: a[: next(lengths)] + 1  # noqa: E731
        seconds_per_call(add, wait, 10)
        return seconds_per_call(add, wait, 500)

    return (
        timed(cyoffload.zeros(2000, device="cuda"), cyoffload.synchronize),
        timed(cupy.zeros(2000), cupy.cuda.runtime.deviceSynchronize),
    )


def report(title: str, times: dict[str, tuple[float, float]]) -> None:
    lines = [["", "cyoffload", "CuPy", "speed-up"]]
    for name, (ours, theirs) in times.items():
        lines.append([name, f"{ours * 1e6:.1f}", f"{theirs * 1e6:.1f}", f"{theirs / ours:.2f}"])
    mean = geometric_mean(theirs / ours for ours, theirs in times.values())
    print_table(f"{title}, in µs a call", [*lines, ["geometric mean", "", "", f"{mean:.2f}"]])
    sys.stdout.flush()


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.array_operations", description=__doc__)
    parser.add_argument("--sides", nargs="+", type=int, default=[32, 8192])
    parser.add_argument("--dtypes", nargs="+", default=["float64", "float32"])
    options = parser.parse_args()
    card = next(device for device in cyoffload.devices() if device.kind == "cuda")
    print(f"{card.description}; CuPy {cupy.__version__}")
    for side in options.sides:
        for dtype in options.dtypes:
            calls = min(max(2**28 // side**2, 8), 400)
            report(f"{side} x {side} {dtype}", compare(side, dtype, calls))
    ours, theirs = compare_new_shapes()
    print(f"\nA small addition of a new shape: {ours * 1e6:.1f} µs; CuPy {theirs * 1e6:.1f} µs")


if __name__ == "__main__":
    main()
