"""`cyoffload demo`: builds two loops, and times them on each device beside stock Cython."""

import argparse
import tempfile
import timeit
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import ModuleType

import numpy as np

import cyoffload

from .._side_by_side import build_module, import_module
from .errors import CommandError

SOURCE = Path(__file__).with_name("demo_loops.pyx")
SIDE = 800
POINT_COUNTS = {"ripples": 50, "nearest": 500}


def run(options: argparse.Namespace) -> int:
    print(f"Building {SOURCE} with stock Cython and with cyoffload...", flush=True)
    stock, offloaded = build_both()
    pins = [device.name for device in cyoffload.devices()] + ["auto"]
    wrong = [
        f"{name} on {pin}"
        for name in POINT_COUNTS
        for pin in compare(name, getattr(stock, name), getattr(offloaded, name), pins)
    ]
    if wrong:
        raise CommandError(f"results differ from stock Cython's: {', '.join(wrong)}")
    print("\nEvery result agrees with stock Cython's.")
    return 0


def build_both() -> tuple[ModuleType, ModuleType]:
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor() as pool:

        def build(name: str, offload: bool) -> Path:
            path = Path(folder, name)
            build_module(path, SOURCE.read_text(), offload=offload, flags="-O3 -fopenmp")
            return path

        try:
            stock, offloaded = pool.map(build, ["stock.pyx", "offloaded.pyx"], [False, True])
        except RuntimeError as error:
            raise CommandError(f"{error}\nThe demo needs a C compiler with OpenMP.") from None
        return import_module(stock), import_module(offloaded)


def compare(
    name: str, stock: Callable[..., None], offloaded: Callable[..., None], pins: list[str]
) -> list[str]:
    """Prints a row for each pin, and returns the pins that gave a wrong result."""
    points = np.random.default_rng(0).uniform(0, SIDE, (POINT_COUNTS[name], 2))
    expected, stock_seconds = measure(stock, points)
    print(f"\n{name}: {SIDE} x {SIDE} pixels, {len(points)} points")
    print(f"  {'stock Cython, OpenMP':22}{stock_seconds * 1e3:9.2f} ms", flush=True)
    wrong = []
    for pin in pins:
        with cyoffload.device(pin), cyoffload.trace() as trace:
            image, seconds = measure(offloaded, points)
        last = trace.launches[-1]
        agrees = np.allclose(image, expected, rtol=1e-12, atol=1e-12)
        why = f": {last.reason}" if pin not in ("auto", last.device) else ""
        print(
            f"  {pin:22}{seconds * 1e3:9.2f} ms {stock_seconds / seconds:7.2f}x  "
            f"{'correct' if agrees else 'WRONG'}, ran on {last.device}{why}",
            flush=True,
        )
        if not agrees:
            wrong.append(pin)
    return wrong


def measure(loop: Callable[..., None], points: np.ndarray) -> tuple[np.ndarray, float]:
    """The loop's image, and the best time of a few calls: the first may compile a kernel."""
    image = np.full((SIDE, SIDE), np.nan)
    return image, min(timeit.repeat(lambda: loop(points, image), number=1, repeat=4))
