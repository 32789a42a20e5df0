"""Times data that stays on a device, and transfers: `python -m benchmarks.residence`."""

import argparse
import resource
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from timeit import repeat
from typing import Any

import numpy as np

import cyoffload

from .cases import Case

SAXPY, JACOBI = (Case(name, "large", "contiguous", "off") for name in ("saxpy", "jacobi"))
STEPS = 100
MIB = 1 << 20


def best(call: Callable[[], object], repeats: int = 5) -> float:
    return min(repeat(call, number=1, repeat=repeats))


def time_loop(saxpy: Any, x: Any, y: Any, steps: int = STEPS) -> None:
    for _ in range(steps):
        saxpy(0.5, x, y)
    cyoffload.synchronize()


def moved(*arrays: cyoffload.Array) -> int:
    return sum(array.bytes_to_device + array.bytes_to_host for array in arrays)


def streaming(device: str, count: int) -> None:
    stock, ours = SAXPY.function("stock"), SAXPY.function("offload")
    x, y = np.arange(count, dtype=float), np.zeros(count)
    stock_seconds = best(partial(time_loop, stock, x, y), 2)
    print(f"saxpy on {count:,} doubles, a step: stock {1e3 * stock_seconds / STEPS:.3f} ms")
    for start in (device, None):
        arrays = cyoffload.asarray(x, start), cyoffload.zeros(count, float, start)
        loop = partial(time_loop, ours, *arrays)
        first = best(loop, 1)
        before = moved(*arrays)
        seconds, crossed = best(loop, 1), moved(*arrays) - before
        np.testing.assert_array_equal(arrays[1], y)
        print(
            f"  Arrays made on {start or 'the host'}, no pin:"
            f" first loop {1e3 * first / STEPS:.3f} ms, second {1e3 * seconds / STEPS:.3f} ms"
            f" on {arrays[1].device} with {crossed} bytes moved,"
            f" {stock_seconds / seconds:.1f}x stock"
        )


def small_calls(device: str) -> None:
    calls = 5000
    for name, start in (("NumPy", ""), ("Arrays on the host", "cpu"), ("Arrays on it", device)):
        x, y = (cyoffload.asarray(np.ones(100), start) if start else np.ones(100) for _ in "xy")
        seconds = best(partial(time_loop, SAXPY.function("offload"), x, y, calls))
        print(f"saxpy on 100 doubles, {name}: {1e6 * seconds / calls:.2f} us a call")


def transfers(device: str, size: int) -> None:
    array = cyoffload.asarray(np.ones(size // 8))
    one, up, down = cyoffload.asarray(np.ones(size // 8), device), [], []
    for _ in range(4):
        np.asarray(array)  # The host may now have changed it.
        up.append(best(partial(array.to, device), 1))
        time_loop(SAXPY.function("offload"), one, array, 1)
        down.append(best(partial(np.asarray, array), 1))
    np.testing.assert_array_equal(array, 3)
    speeds = (size / min(seconds) / 1e9 for seconds in (up, down))
    print("{} MiB: {:.1f} GB/s up, {:.1f} GB/s down".format(size // MIB, *speeds))


def peak_memory() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss << 10


def host_memory(device: str, side: int) -> None:
    """Run it first, as it reads the process's peak."""
    jacobi = JACOBI.function("offload")
    with cyoffload.device(device, strict=True):
        jacobi(np.ones((99, 99)), np.ones((99, 99)), 2)
        grids = np.ones((side, side)), np.ones((side, side))
        before, start = peak_memory(), time.perf_counter()
        jacobi(*grids, 2)
    print(
        f"jacobi on two NumPy arrays of {grids[0].nbytes // MIB} MiB, for"
        f" {time.perf_counter() - start:.2f} s: the process grew by"
        f" {(peak_memory() - before) // MIB} MiB, pinned staging included"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--doubles", type=int, default=1 << 25, help="in a large array")
    parser.add_argument("--build-only", action="store_true")
    options = parser.parse_args()
    builds = SAXPY.build("stock"), SAXPY.build("offload"), JACOBI.build("offload")
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda build: build.make(), builds))
    if options.build_only:
        return
    host_memory(options.device, int((4 * options.doubles) ** 0.5))
    streaming(options.device, options.doubles)
    small_calls(options.device)
    for size in (2 * options.doubles, 32 * options.doubles):
        transfers(options.device, size)


if __name__ == "__main__":
    main()
