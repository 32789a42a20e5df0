"""python -m benchmarks.operations [--build-only] [--device NAME]"""

import argparse
import sys
import time
from collections.abc import Callable
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import numpy as np

import cyoffload
from cyoffload._side_by_side import build_module, import_module

from ..cases import FOLDER

SOURCE = Path(__file__).with_name("calls.pyx")
SECONDS = 0.03  # For each figure.
SIDES = (10, 300, 4000)
PRODUCT_SIDES = (10, 300, 2000)

IN_NUMPY: dict[str, Callable[[Any, Any], Any]] = {
    "copy": lambda x, y: np.copyto(y, x),
    "fill": lambda x, y: y.fill(3),
    "axpy": lambda x, y: np.add(y, 2 * x, out=y),
    "sum": lambda x, y: x.sum(),
    "max": lambda x, y: x.max(),
    "dot": lambda x, y: x[0] @ y[0],
    "matmul": lambda x, y: np.matmul(x, x, out=y),
}
# Those that use a BLAS come last, since its threads go on spinning for a while.
ROWS = [
    ("copy", "float64", ""),
    ("copy", "float64", "transposed"),
    ("fill", "float64", ""),
    ("axpy", "float64", ""),
    ("sum", "float64", ""),
    ("sum", "float32", ""),
    ("max", "float64", ""),
    ("dot", "float64", ""),
    ("dot", "float32", ""),
    ("matmul", "float64", ""),
    ("matmul", "float32", ""),
]


def seconds_for_each(repeat: Callable[[int], Any]) -> float:
    best, times, end = np.inf, 1, time.perf_counter() + SECONDS
    for lap in range(1000):
        start = time.perf_counter()
        if start > end and lap >= 2:
            break
        repeat(times)
        best = min(best, (time.perf_counter() - start) / times)
        times = max(1, int(SECONDS / 20 / best))
    return best


def compare(calls: Any, name: str, x: Any) -> str:
    ours, theirs = np.ones(x.shape, x.dtype), np.ones(x.shape, x.dtype)
    result, expected = calls.repeat(name, x, ours, 1), IN_NUMPY[name](x, theirs)
    if not np.array_equal(ours, theirs) or (np.isscalar(expected) and result != expected):
        sys.exit(f"{name} disagrees with NumPy")

    def in_numpy(times: int) -> None:
        for _ in range(times):
            IN_NUMPY[name](x, theirs)

    mine = seconds_for_each(lambda times: calls.repeat(name, x, ours, times))
    return f"{mine * 1e6:,.2f} | {seconds_for_each(in_numpy) / mine:.1f}"


def main() -> None:
    parser = argparse.ArgumentParser(description="Times the .pxd's operations against NumPy.")
    parser.add_argument("--device", default="auto")
    parser.add_argument("--build-only", action="store_true")
    options = parser.parse_args()
    path = FOLDER / "operations.pyx"
    FOLDER.mkdir(exist_ok=True)
    build_module(path, SOURCE.read_text(), offload=False, flags="-O2")
    calls = import_module(path)
    if options.build_only:
        return

    # Sums of zeros and ones are exact, in any order.
    bits = np.random.default_rng(0).integers(2, size=(max(SIDES),) * 2, dtype=np.int8)
    print("| Operation |", *(f"{size}, µs | Speed-up |" for size in ("Small", "Medium", "Large")))
    print("|---|" + "---:|" * 6)
    with cyoffload.device(options.device) if options.device != "auto" else nullcontext():
        for name, dtype, how in ROWS:
            cells = []
            for side in PRODUCT_SIDES if name == "matmul" else SIDES:
                x = bits[:side, :side].astype(dtype)
                x = x.reshape(1, -1) if name == "dot" else x.T if how else x
                cells.append(compare(calls, name, x))
            print(f"| `{name}`, {dtype} {how}".rstrip(), *cells, sep=" | ", end=" |\n", flush=True)


main()
