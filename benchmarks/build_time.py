"""How the time and memory of a build grow with a region's size, and with their number."""

import argparse
import multiprocessing
import resource
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from cyoffload._side_by_side import build_module, import_module

HEAD = "from cython.parallel cimport prange\nfrom libc.math cimport exp\n"
ARRAYS = "double[:, ::1] a, double[:, ::1] b"
LOOP = "    cdef Py_ssize_t i\n    cdef double x\n    for i in prange(a.shape[0], nogil=True):\n"
LINES = (
    "x = a[i, {0}] * 1.{0} + b[i, {1}]",
    "x = exp(-x) if x > {0} else x + b[i, {0}]",
    "a[i, {0}] = x - b[i, {1}] * x",
)


def long_loop(count: int) -> str:
    lines = (LINES[k % 3].format(k // 3, k % 7) for k in range(count))
    return f"def f({ARRAYS}):\n{LOOP}" + "".join(f"        {line}\n" for line in lines)


def many_loops(count: int) -> str:
    body = "        a[i, 0] = b[i, 1] * {0} + exp(b[i, 0])\n"
    return "".join(f"def f{k}({ARRAYS}):\n{LOOP}{body.format(k)}" for k in range(count))


def many_copies(count: int) -> str:
    forms = ("a[{0}, :] = 0", "a[{0}:] = b[{0}:]", "b[:, {0}] = a[{0}]", "b = a[{0}:].copy()")
    lines = [f"    {forms[k % 4].format(k)}\n" for k in range(count)]
    return "".join(f"def f{k}({ARRAYS}):\n{''.join(lines[k : k + 4])}" for k in range(0, count, 4))


SHAPES: dict[str, tuple[Callable[[int], str], tuple[int, ...]]] = {
    "lines": (long_loop, (30, 300, 1000)),
    "loops": (many_loops, (5, 50, 500)),
    "copies": (many_copies, (4, 40, 400)),
}


def measure(shape: str, count: int, offload: bool) -> tuple[float, float, float]:
    """Processor seconds and peak MiB of the build, and ms to import. This is for a new process."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "grown.pyx")
        build_module(path, HEAD + SHAPES[shape][0](count), offload=offload, flags="-O2")
        start = time.process_time()
        import_module(path)
        seconds = time.process_time() - start
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return used.ru_utime + used.ru_stime, used.ru_maxrss / 1024, 1e3 * seconds


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.build_time", description=__doc__)
    parser.add_argument("--shapes", nargs="+", choices=SHAPES, default=list(SHAPES))
    parser.add_argument("--counts", nargs="+", type=int, help="default: three for each shape")
    parser.add_argument("--jobs", type=int, default=2)
    options = parser.parse_args()
    cases = [(shape, n) for shape in options.shapes for n in options.counts or SHAPES[shape][1]]
    spawn = multiprocessing.get_context("spawn")
    print("| Module | Stock, s | Ours, s | Ratio | Stock, MiB | Ours, MiB | Import, ms |")
    print("|---" * 7 + "|")
    with ProcessPoolExecutor(options.jobs, spawn, max_tasks_per_child=1) as pool:
        runs = [[pool.submit(measure, *case, way) for way in (False, True)] for case in cases]
        for (shape, count), pair in zip(cases, runs, strict=True):
            stock, ours = (run.result() for run in pair)
            cells = (stock[0], ours[0], ours[0] / stock[0], stock[1], ours[1], ours[2])
            print(f"| {count} {shape} | {' | '.join(f'{x:.1f}' for x in cells)} |", flush=True)


if __name__ == "__main__":
    main()
