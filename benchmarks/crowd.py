"""python -m benchmarks.crowd

Times as many worker processes as cores, on loops that used to be serial, against stock Cython.
"""

import multiprocessing
import os
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from typing import Any

import numpy as np

from cyoffload._side_by_side import build_module, import_module

from .cases import FOLDER

# Neither loop gains from SIMD, so only the use of threads can differ.
SOURCE = """# cython: boundscheck=False, wraparound=False
from cython.parallel cimport prange

def stream(const unsigned char[::1] table, int[::1] a):
    cdef Py_ssize_t i
    for i in prange(a.shape[0], nogil=True):
        a[i] += 1

def walk(const unsigned char[::1] table, int[::1] a):
    cdef Py_ssize_t i
    cdef unsigned char place
    for i in prange(a.shape[0], nogil=True):
        place = table[table[table[table[<unsigned char>a[i]]]]]
        a[i] = table[table[table[table[place]]]]
"""
CASES = [("stream", 100_000, 20_000), ("walk", 20_000, 6000), ("walk", 2_000_000, 60)]
PATHS = {offload: FOLDER / f"crowd_{offload}.pyx" for offload in (False, True)}


def work(offload: bool, name: str, size: int, calls: int, barrier: Any) -> tuple[float, int]:
    function = getattr(import_module(PATHS[offload]), name)
    table = np.random.default_rng(0).permutation(256).astype(np.uint8)
    a = np.arange(size, dtype=np.intc)
    barrier.wait()
    start = time.perf_counter()
    for _ in range(calls):
        function(table, a)
    return time.perf_counter() - start, int(a.sum())


def run(offload: bool, name: str, size: int, calls: int) -> tuple[float, set[int]]:
    """The slowest worker's time, and the workers' results."""
    cores, context = len(os.sched_getaffinity(0)), multiprocessing.get_context("fork")
    with context.Manager() as manager, ProcessPoolExecutor(cores, context) as pool:
        barrier = manager.Barrier(cores)
        jobs = [pool.submit(work, offload, name, size, calls, barrier) for _ in range(cores)]
        seconds, results = zip(*(job.result() for job in jobs), strict=True)
    return max(seconds), set(results)


def main() -> None:
    FOLDER.mkdir(exist_ok=True)
    for offload, path in PATHS.items():
        build_module(path, SOURCE, offload=offload, flags="-O3")
    if "--build-only" in sys.argv:
        return
    print("| Loop | Items | Calls | Stock, s | cyoffload, s | Ratio |\n|---|" + "---:|" * 5)
    for name, size, calls in CASES:
        (stock, expected), (ours, got) = (run(each, name, size, calls) for each in PATHS)
        if got != expected:
            sys.exit(f"{name} disagrees with stock Cython")
        figures = f"{stock:.3f} | {ours:.3f} | {ours / stock:.2f}"
        print(f"| `{name}` | {size:,} | {calls:,} | {figures} |", flush=True)


if __name__ == "__main__":
    main()
