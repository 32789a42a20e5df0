"""Arguments for each loop of loops/survey.pyx, from a rough count of its innermost steps."""

from collections.abc import Callable
from typing import Any

import numpy as np

from .workloads import side

Maker = Callable[[int], tuple[Any, ...]]
_rng = np.random.default_rng(0)


def real(*shape: int, dtype: Any = float) -> np.ndarray:
    return _rng.random(tuple(max(extent, 1) for extent in shape)).astype(dtype)


def single(*shape: int) -> np.ndarray:
    return real(*shape, dtype=np.float32)


def whole(below: int, dtype: Any, *shape: int) -> np.ndarray:
    return (real(*shape) * below).astype(dtype)


def image(n: int, *channels: int, below: int = 256, dtype: Any = np.uint8) -> np.ndarray:
    return whole(below, dtype, side(n), side(n), *channels)


def grid(n: int, dtype: Any = float) -> np.ndarray:
    return real(side(n), side(n), dtype=dtype)


def rows(n: int, length: int, dtype: Any = float) -> np.ndarray:
    return real(n // length, length, dtype=dtype)


def cube(n: int) -> np.ndarray:
    return real(*[max(3, round(n ** (1 / 3)))] * 3)


def sparse_product(n: int) -> tuple[Any, ...]:
    lengths = whole(24, np.intc, n // 12)
    starts = np.concatenate([[0], lengths.cumsum()]).astype(np.intc)
    near = np.repeat(np.arange(len(lengths)), lengths) + whole(300, int, starts[-1])[: starts[-1]]
    columns = (near % len(lengths)).astype(np.intc)
    return real(starts[-1]), columns, starts, real(len(lengths)), real(len(lengths))


def walk_trees(n: int) -> tuple[Any, ...]:
    feature = whole(14, np.intc, 30, 511)
    feature[:, 255:] = -1
    return single(n // 240, 14), feature, single(30, 511), real(n // 240)


def back_project(n: int) -> tuple[Any, ...]:
    angles = np.linspace(0, np.pi, 90, dtype=np.float32)
    return single(90, side(n // 90)), np.cos(angles), np.sin(angles), grid(n // 90, np.float32)


def max_pool(n: int) -> tuple[Any, ...]:
    half = side(n // 24)
    return single(6, 2 * half, 2 * half), single(6, half, half)


def polynomial(n: int) -> tuple[Any, ...]:
    z = real(n // 17) + 1j * real(n // 17)
    return z, real(17), z.copy()


INPUTS: dict[str, Maker] = {
    "column_means": lambda n: (rows(n, 301), real(301)),
    "row_variances": lambda n: (rows(n, 61), real(n // 61)),
    "sparse_product": sparse_product,
    "median_filter": lambda n: (image(n // 20), image(n // 20)),
    "sobel": lambda n: (image(n), grid(n, np.float32)),
    "blur_clamped": lambda n: (grid(n // 9, np.float32), single(5, 5), grid(n // 9, np.float32)),
    "life": lambda n: (image(n // 8, below=2), image(n // 8)),
    "interpolate": lambda n: (real(n // 20), np.linspace(0, 1, 999), real(999), real(n // 20)),
    "haversine": lambda n: (real(n // 20), real(n // 20), real(n // 20)),
    "lennard_jones": lambda n: (real(side(n // 2), 3), 1.0, real(side(n // 2), 3)),
    "in_polygon": lambda n: (real(n // 37, 2), real(37, 2), whole(2, np.uint8, n // 37)),
    "kernel_density": lambda n: (real(n // 400), real(100), 0.1, real(100)),
    "tridiagonal": lambda n: (rows(n // 4, 90) + 3, rows(n // 4, 90), rows(n // 4, 90)),
    "time_warping": lambda n: (real(n // 1500, 50), real(30), real(n // 1500)),
    "oscillators": lambda n: (real(n // 100), real(n // 100), 0.01, 100),
    "kepler": lambda n: (3 * real(n // 60), 0.4, real(n // 60)),
    "count_primes": lambda n: (n // 60,),
    "collatz": lambda n: (whole(2, np.intc, n // 150),),
    "row_hashes": lambda n: (whole(256, np.uint8, n // 53, 53), whole(2, np.uint32, n // 53)),
    "gamma_table": lambda n: (
        image(n, below=4096, dtype=np.uint16),
        whole(256, np.uint8, 4096),
        image(n),
    ),
    "blend": lambda n: (image(n // 3, 4), image(n // 3, 3)),
    "heat_3d": lambda n: (cube(n // 2), cube(n // 2), cube(n // 2)),
    "red_black": lambda n: (grid(n), 1),
    "shortest_paths": lambda n: (grid(n // 20),),
    "eliminate": lambda n: (grid(n // 20) + side(n // 20) * np.eye(side(n // 20)),),
    "rolling_maximum": lambda n: (real(n // 25), 25, real(n // 25)),
    "autocorrelation": lambda n: (real(n // 70), real(70)),
    "logistic_loss": lambda n: (rows(n, 41, np.float32), single(41), single(n // 41)),
    "small_products": lambda n: tuple(real(n // 27, 3, 3) for _ in range(3)),
    "polynomial": polynomial,
    "max_pool": max_pool,
    "walk_trees": walk_trees,
    "masked_mean": lambda n: (real(n),),
    "back_project": back_project,
    "gelu": lambda n: (single(n // 20), single(n // 20)),
    "take_rows": lambda n: (
        rows(n // 2, 19),
        whole(max(n // 38, 1), np.int64, n // 38),
        rows(n // 2, 19),
    ),
    "ranks": lambda n: (real(n // 1600, 40), whole(2, np.intc, n // 1600, 40)),
    "cumulative_rows": lambda n: (rows(n // 2, 211), rows(n // 2, 211)),
    "row_argmax": lambda n: (rows(n, 100, np.float32), whole(2, np.int64, n // 100)),
    "ising_energy": lambda n: (image(n // 2, below=2, dtype=np.int8) * 2 - 1,),
}
