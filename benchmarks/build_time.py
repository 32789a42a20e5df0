"""How the time and memory of a build grow with a region's size, and with their number."""

import argparse
import inspect
import io
import json
import multiprocessing
import os
import resource
import tempfile
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ProcessPoolExecutor
from contextlib import redirect_stderr
from pathlib import Path

import numpy as np
from Cython.Compiler import Main

import cyoffload
from cyoffload import _runtime, frontend
from cyoffload._side_by_side import build_module, import_module

HEAD = "cimport cython\nfrom cython.parallel cimport prange\nfrom libc.math cimport exp\n"
ARRAYS = "double[:, ::1] a, double[:, ::1] b"
LOOP = "    cdef Py_ssize_t i, j\n    cdef double x\n    for i in prange(a.shape[0], nogil=True):\n"
COLUMNS = 256  # As in the arrays that `explain` makes up: a check that must fail ends a kernel.


def function(statements: Iterable[str], arguments: str = ARRAYS, name: str = "f") -> str:
    lines = (line for statement in statements for line in statement.splitlines())
    return f"def {name}({arguments}):\n{LOOP}" + "".join(f"        {line}\n" for line in lines)


def long_loop(count: int) -> str:
    forms = (
        "x = a[i, {0}] * 1.{0} + b[i, {1}]",
        "x = exp(-x) if x > {0} else x + b[i, {0}]",
        "a[i, {0}] = x - b[i, {1}] * x",
    )
    return function(forms[k % 3].format(k // 3 % COLUMNS, k % 7) for k in range(count))


def many_branches(count: int) -> str:
    form = "if b[i, {0}] > x:\n    a[i, {0}] = x\nelse:\n    x = x * b[i, {0}] + 1"
    return function(["x = 0", *(form.format(k % COLUMNS) for k in range(count))])


def many_variables(count: int) -> str:
    lines = (f"v{k + 1} = v{k} * b[i, {k % COLUMNS}] + v{k // 2}" for k in range(count))
    return function(["v0 = b[i, 0]", *lines, f"a[i, 0] = v{count}"]).replace(
        "double x", "double " + ", ".join(f"v{k}" for k in range(count + 1))
    )


def many_arrays(count: int) -> str:
    arguments = "".join(f", double[:, :] c{k}" for k in range(count))
    lines = (f"c{k}[i, 0] += a[i, {k % COLUMNS}] * c{k // 2}[i, 1]" for k in range(count))
    return function(lines, ARRAYS + arguments)


def inner_loops(count: int) -> str:
    form = "x = 0\nfor j in range(b.shape[1]):\n    x = x + b[i, j] * {0}\na[i, {1}] = x"
    return function(form.format(k, k % COLUMNS) for k in range(count))


def flat_writes(count: int) -> str:
    """Only arithmetic on the indexes shows that the iterations are independent."""
    lines = (f"c[i * {count} + {k}] += b[i, {k % COLUMNS}]" for k in range(count))
    return "@cython.boundscheck(False)\n" + function(lines, f"{ARRAYS}, double[::1] c")


def inlined_helpers(count: int) -> str:
    """Each helper calls up to two others."""

    def helper(k: int) -> str:
        calls = "".join(f" + h{n}(b, i, x)" for n in (2 * k + 1, 2 * k + 2) if n < count)
        return (
            f"cdef double h{k}(double[:, ::1] b, Py_ssize_t i, double x) noexcept nogil:\n"
            f"    if x > {k}:\n        return x\n"
            f"    x = x * b[i, {k % COLUMNS}]\n    return x{calls}\n"
        )

    return "".join(map(helper, range(count))) + function(["a[i, 0] = h0(b, i, a[i, 1])"])


def many_loops(count: int) -> str:
    form = "a[i, 0] = b[i, 1] * {0} + exp(b[i, 0])"
    return "".join(function([form.format(k)], name=f"f{k}") for k in range(count))


def loops_in_a_row(count: int) -> str:
    form = "    for i in prange(a.shape[0], nogil=True):\n        a[i, {0}] = b[i, 1] * a[i, 0]\n"
    return function(["a[i, 0] = 1"]) + "".join(form.format(k % COLUMNS) for k in range(1, count))


def many_copies(count: int) -> str:
    forms = ("a[{0}, :] = 0", "a[{0}:] = b[{0}:]", "b[:, {0}] = a[{0}]", "b = a[{0}:].copy()")
    lines = [f"    {forms[k % 4].format(k)}\n" for k in range(count)]
    return "".join(f"def f{k}({ARRAYS}):\n{''.join(lines[k : k + 4])}" for k in range(0, count, 4))


# For one loop, the last count is ten times what the largest loop of the real packages has.
SHAPES: dict[str, tuple[Callable[[int], str], tuple[int, ...]]] = {
    "lines": (long_loop, (3, 105, 1050)),
    "branches": (many_branches, (64, 640)),
    "variables": (many_variables, (190, 1900)),
    "arrays": (many_arrays, (45, 450)),
    "inner": (inner_loops, (57, 570)),
    "writes": (flat_writes, (185, 1850)),
    "helpers": (inlined_helpers, (65, 650)),
    "loops": (many_loops, (5, 50, 500)),
    "steps": (loops_in_a_row, (5, 50, 500)),
    "copies": (many_copies, (4, 40, 400)),
}


def timed(action: Callable[[], object]) -> float:
    start = time.process_time()
    action()
    return time.process_time() - start


def first_call(function: Callable[..., object]) -> float:
    names = inspect.signature(function).parameters
    arrays = [np.ones(1 << 20) if name == "c" else np.ones((64, COLUMNS)) for name in names]
    with cyoffload.device("cpu"):
        return timed(lambda: function(*arrays))


def build(path: Path, source: str, offload: bool) -> list[float]:
    """Seconds and peak MiB with the C compiler; then ms to import, and to call a function."""
    build_module(path, source, offload=offload, flags="-O2")
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    start = time.process_time()
    module = import_module(path)
    later = time.process_time() - start, first_call(getattr(module, "f", None) or module.f0)
    return [used.ru_utime + used.ru_stime, used.ru_maxrss / 1024, *(1e3 * x for x in later)]


def translate(path: Path, source: str, offload: bool) -> list[float]:
    """Seconds and peak MiB of Cython alone; then ms to analyse a launch and write its CUDA."""
    path.write_text(source)
    report = path.with_suffix(".json")
    if offload:
        os.environ["CYOFFLOAD_REPORT"] = str(report)
        frontend.install()
    with redirect_stderr(io.StringIO()) as messages:  # A hint for each bounds check.
        seconds = timed(lambda: Main.compile(str(path), language_level=3))
    if not path.with_suffix(".c").exists() or (offload and not report.exists()):
        raise RuntimeError(messages.getvalue())
    regions = json.loads(report.read_text())["regions"] if offload else []
    if reasons := [region["reason"] for region in regions if not region["devices"]]:
        raise RuntimeError(f"a region was left to Cython: {reasons[0]}")
    kernels = timed(lambda: [_runtime.show_region(region["ir"], "cuda") for region in regions])
    return [seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024, 1e3 * kernels]


def measure(shape: str, count: int, offload: bool, compile_c: bool) -> list[float]:
    """This is for a new process, which has no earlier peak. Times are the processor's."""
    with tempfile.TemporaryDirectory() as folder:
        source = HEAD + SHAPES[shape][0](count)
        return (build if compile_c else translate)(Path(folder, "grown.pyx"), source, offload)


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.build_time", description=__doc__)
    parser.add_argument("--shapes", nargs="+", choices=SHAPES, default=list(SHAPES))
    parser.add_argument("--counts", nargs="+", type=int, help="default: a few for each shape")
    parser.add_argument("--jobs", type=int, default=2)
    parser.add_argument(
        "--no-c", action="store_true", help="leave out the C compiler, and time making a kernel"
    )
    options = parser.parse_args()
    cases = [(shape, n) for shape in options.shapes for n in options.counts or SHAPES[shape][1]]
    spawn = multiprocessing.get_context("spawn")
    later = ["Kernel, ms"] if options.no_c else ["Import, ms", "First call, ms"]
    print(f"| Module | Stock, s | Ours, s | Ratio | Stock, MiB | Ours, MiB | {' | '.join(later)} |")
    print("|---" * (6 + len(later)) + "|")
    with ProcessPoolExecutor(options.jobs, spawn, max_tasks_per_child=1) as pool:
        runs = [
            [pool.submit(measure, *case, way, not options.no_c) for way in (False, True)]
            for case in cases
        ]
        for (shape, count), pair in zip(cases, runs, strict=True):
            stock, ours = (run.result() for run in pair)
            cells = (stock[0], ours[0], ours[0] / stock[0], stock[1], *ours[1:])
            print(f"| {count} {shape} | {' | '.join(f'{x:.1f}' for x in cells)} |", flush=True)


if __name__ == "__main__":
    main()
