"""The workloads: which function of loops/ each one calls, and on what."""

from collections.abc import Callable
from dataclasses import dataclass
from math import isqrt
from typing import Any

import numpy as np
from numpy.random import Generator

Arguments = dict[str, Any]


@dataclass(frozen=True)
class Workload:
    module: str
    function: str
    make: Callable[[int, Generator], Arguments]  # From a count of elements, pixels or pairs.
    large: int  # That count at the size "large".
    outputs: tuple[str, ...] = ("out",)  # Arrays that start as zeros: a GPU peer uploads none.
    updated: tuple[str, ...] = ()
    rtol: float = 0  # Only libm and float reductions may differ from the oracle.
    atol: float = 0
    races: bool = False  # Stock Cython is right only without OpenMP.
    memory_bound: bool = False

    @property
    def written(self) -> tuple[str, ...]:
        return self.outputs + self.updated

    def traffic(self, arguments: Arguments) -> int:
        """The bytes that a call must read and write."""
        return sum(
            value.nbytes * arguments.get("steps", 2 if name in self.updated else 1)
            for name, value in arguments.items()
            if isinstance(value, np.ndarray)
        )


def side(n: int) -> int:
    return max(3, isqrt(n) | 1)


def square(n: int, dtype: Any = float) -> np.ndarray:
    return np.zeros((side(n), side(n)), dtype)


def saxpy(n: int, rng: Generator) -> Arguments:
    return {"a": 0.5, "x": rng.random(n), "y": rng.random(n)}


def sum_of_squares(n: int, rng: Generator) -> Arguments:
    return {"x": rng.random(n)}


def grey(n: int, rng: Generator) -> Arguments:
    out = square(n, np.uint8)
    return {"rgb": rng.integers(256, size=(*out.shape, 3), dtype=np.uint8), "out": out}


def black_scholes(n: int, rng: Generator) -> Arguments:
    return {
        "spot": rng.uniform(20, 60, n),
        "strike": rng.uniform(20, 60, n),
        "years": rng.uniform(0.25, 3, n),
        "rate": 0.03,
        "volatility": 0.25,
        "out": np.zeros(n),
    }


def softmax(n: int, rng: Generator) -> Arguments:
    width = min(n, 1001)
    scores = 8 * rng.random((n // width, width), np.float32)
    return {"scores": scores, "out": np.zeros_like(scores)}


def jacobi(n: int, rng: Generator) -> Arguments:
    old = rng.random((side(n), side(n)))
    return {"old": old, "new": old.copy(), "steps": 100}


def lattice_boltzmann(n: int, rng: Generator) -> Arguments:
    old = square(n, [("f", float, 9)])
    old["f"] = np.array([16, 4, 4, 4, 4, 1, 1, 1, 1]) / 36 * rng.uniform(0.99, 1.01, old["f"].shape)
    return {"old": old, "new": old.copy(), "omega": 1.2, "steps": 20}


def distances(n: int, rng: Generator) -> Arguments:
    return {"points": rng.random((side(n), 64)), "out": square(n)}


def potential(n: int, rng: Generator) -> Arguments:
    return {"bodies": rng.random((side(n), 3)), "softening": 1e-3, "out": np.zeros(side(n))}


def matmul(n: int, rng: Generator) -> Arguments:
    out = square(n)
    return {"a": rng.random(out.shape), "b": rng.random(out.shape), "out": out}


def mandelbrot(n: int, rng: Generator) -> Arguments:
    return {"limit": 500, "out": square(n, np.intc)}


def fern(n: int, rng: Generator) -> Arguments:
    length = min(n, 1001)
    seeds = rng.integers(1, 2**64, n // length, np.uint64)
    return {"seeds": seeds, "length": length, "hits": square(min(n, 1021**2), np.intc)}


def warp(n: int, rng: Generator) -> Arguments:
    out = square(n, np.float32)
    middle = side(n) / 2
    x = np.arange(side(n), dtype=np.float32) - middle
    y = x[:, None]
    return {
        "image": rng.random(out.shape, np.float32),
        "from_y": middle + 0.9 * y + 0.3 * x + 5 * np.sin(x / 40),
        "from_x": middle + 0.9 * x - 0.3 * y + 5 * np.sin(y / 40),
        "out": out,
    }


def histogram(bins: int) -> Workload:
    def make(n: int, rng: Generator) -> Arguments:
        return {"values": rng.random(n), "counts": np.zeros(bins, np.int64)}

    return Workload("irregular", "histogram", make, 50_000_017, ("counts",), races=True)


def hamming(n: int, rng: Generator) -> Arguments:
    queries, codes = rng.integers(2**64, size=(2, side(n), 8), dtype=np.uint64)
    return {"queries": queries, "codes": codes, "out": square(n, np.intc)}


def nearest_centre(n: int, rng: Generator) -> Arguments:
    points, centres = (rng.random((count, 27), np.float32) for count in (n, 203))
    return {"points": points, "centres": centres, "out": np.zeros(n, np.intc)}


def edit_distance(n: int, rng: Generator) -> Arguments:
    reads, gene = (rng.integers(4, size=shape, dtype=np.uint8) for shape in [(n, 101), (301,)])
    return {"reads": reads, "gene": gene, "out": np.zeros(n, np.intc)}


def smooth_both_ways(n: int, rng: Generator) -> Arguments:
    return {"signals": rng.random((side(n), side(n))), "weight": 0.1, "out": square(n)}


def deposit(n: int, rng: Generator) -> Arguments:
    out = square(n // 20)
    return {"places": rng.uniform(0, len(out) - 1, (n, 2)), "out": out}


def periodogram(n: int, rng: Generator) -> Arguments:
    times, values = 100 * rng.random(10 * side(n)), rng.random(10 * side(n))
    frequencies = rng.random(side(n) // 10 + 1)
    return {"times": times, "values": values, "frequencies": frequencies, "out": 0 * frequencies}


GRIDS = ("old", "new")

WORKLOADS = {
    "saxpy": Workload("streaming", "saxpy", saxpy, 33_554_393, (), ("y",), memory_bound=True),
    "sum_of_squares": Workload(
        "streaming", "sum_of_squares", sum_of_squares, 67_108_859, (), rtol=1e-9, memory_bound=True
    ),
    "grey": Workload("streaming", "grey", grey, 8191**2, memory_bound=True),
    "black_scholes": Workload("arithmetic", "black_scholes", black_scholes, 33_554_393, atol=1e-12),
    "softmax": Workload("arithmetic", "softmax", softmax, 33_554_393, rtol=1e-5),
    "jacobi": Workload("stencils", "jacobi", jacobi, 4093**2, (), GRIDS, memory_bound=True),
    "lattice_boltzmann": Workload(
        "stencils", "lattice_boltzmann", lattice_boltzmann, 1531**2, (), GRIDS, memory_bound=True
    ),
    "pairwise": Workload("all_pairs", "pairwise", distances, 8191**2),
    "triangle": Workload("all_pairs", "triangle", distances, 8191**2),
    "potential": Workload("all_pairs", "potential", potential, 50_021**2),
    "matmul": Workload("all_pairs", "matmul", matmul, 1531**2),
    "mandelbrot": Workload("divergent", "mandelbrot", mandelbrot, 3001**2),
    "fern": Workload("divergent", "fern", fern, 100_000_007, ("hits",), races=True),
    "warp": Workload("irregular", "warp", warp, 5791**2),
    "histogram_few": histogram(bins=13),
    "histogram_many": histogram(bins=1_000_003),
    "hamming": Workload("irregular", "hamming", hamming, 8191**2),
}

# Written after the kernels were tuned. Their only peers are stock Cython and Numba-CUDA.
OTHERS = {
    "nearest_centre": Workload("others", "nearest_centre", nearest_centre, 1_000_003),
    "edit_distance": Workload("others", "edit_distance", edit_distance, 100_003),
    "smooth_both_ways": Workload("others", "smooth_both_ways", smooth_both_ways, 5003**2),
    "deposit": Workload("others", "deposit", deposit, 20_000_003, rtol=1e-12, races=True),
    "periodogram": Workload("others", "periodogram", periodogram, 15_013**2, rtol=1e-8),
}
ALL_WORKLOADS = WORKLOADS | OTHERS
