"""The kernels of serial.pyx, with `range_loops=True` and as stock Cython builds them."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

import cyoffload

from .common import best_in_turns, heading, load, row


def arguments(name: str, n: int) -> list[Any]:
    """The matrices are n by n, and dominated by their diagonals."""
    random = np.random.default_rng(n)

    def matrices(count: int) -> list[np.ndarray]:
        return [random.random((n, n)) + n * np.eye(n) for _ in range(count)]

    def vectors(count: int) -> list[np.ndarray]:
        return [random.random(n) for _ in range(count)]

    makers: dict[str, Callable[[], list[Any]]] = {
        "gemm": lambda: [*matrices(3), 1.5, 0.5],
        "syrk": lambda: [*matrices(2), 1.5],
        "atax": lambda: [*vectors(1), *matrices(1), *vectors(1)],
        "mvt": lambda: [*vectors(2), *matrices(1), *vectors(1)],
        "covariance": lambda: [*matrices(2), *vectors(1)],
        "jacobi_2d": lambda: [*matrices(2), 20],
        "lu": lambda: matrices(1),
        "seidel_2d": lambda: [*matrices(1), 2],
        "trisolv": lambda: [*vectors(1), *matrices(1), *vectors(1)],
        "normalise": lambda: matrices(1),
    }
    return makers[name]()


# The side of each kernel's matrices, at 16 million elements.
SIDES = {
    **dict.fromkeys(("gemm", "syrk", "covariance"), 500),
    **dict.fromkeys(("lu", "jacobi_2d", "seidel_2d"), 1000),
    **dict.fromkeys(("atax", "mvt", "trisolv", "normalise"), 3000),
}


def serial(count: int, seconds: float) -> None:
    heading("Plain range loops, in ms", "Kernel", "Side", "Stock", "Ours", "Gain", "Ran on")
    for name, full_side in SIDES.items():
        side = max(8, round(full_side * (count / 16e6) ** 0.25))
        stock, ours = (getattr(load("serial", way), name) for way in (False, True))
        expected, actual = arguments(name, side), arguments(name, side)
        stock(*expected)
        ours(*actual)
        if not all(map(np.array_equal, actual, expected)):
            raise ArithmeticError(f"wrong result for {name}")
        times = best_in_turns([partial(stock, *expected), partial(ours, *actual)], seconds)
        with cyoffload.trace() as trace:
            ours(*actual)
        devices = ", ".join(sorted({launch.device for launch in trace.launches}))
        row(name, str(side), *(1e3 * time for time in times), times[0] / times[1], devices or "-")
