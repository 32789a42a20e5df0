"""A heavy loop of each package, with inputs of the kind that the package gives it.

Each function takes the built module and a share of the full amount of work, and returns a call.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

Call = Callable[[], np.ndarray]


def summate(module: Any, share: float) -> Call:
    """1,000 modes at 200,000 points in three dimensions."""
    rng = np.random.default_rng(0)
    modes, weights = rng.normal(size=(3, 1000)), rng.normal(size=(2, 1000))
    points = rng.uniform(0, 100, (3, int(200_000 * share)))
    return lambda: module.summate(modes, *weights, points)


def mobility(module: Any, share: float) -> Call:
    """20,011 spheres."""
    count = int(20_011 * share**0.5)
    positions, forces = np.random.default_rng(0).uniform(0, 1000, (2, 3 * count))
    bodies = module.Rbm(radius=1, particles=count, viscosity=0.1)

    def call() -> np.ndarray:
        velocities = np.zeros(3 * count)
        bodies.mobilityTT(velocities, positions, forces)
        return velocities

    return call


def mantel(module: Any, share: float) -> Call:
    """The default 999 permutations, of 2,000 samples."""
    rng, count = np.random.default_rng(0), int(2000 * share**0.5)
    distances, others = rng.random((count, count)), rng.normal(size=count * (count - 1) // 2)
    others /= np.linalg.norm(others)
    orders = np.array([rng.permutation(count) for _ in range(999)])

    def call() -> np.ndarray:
        correlations = np.empty(len(orders))
        module.mantel_perm_pearsonr_cy(distances, orders, 0.5, count / 5, others, correlations)
        return correlations

    return call


def subside(module: Any, share: float) -> Call:
    """2,000 loads on a grid of 1,000 by 1,000 nodes."""
    rng, side = np.random.default_rng(0), int(1000 * share**0.5)
    response, loads = rng.random((side, side)), rng.uniform(0, 1e9, 2000)
    rows, columns = rng.integers(side, size=(2, len(loads)))

    def call() -> np.ndarray:
        deflection = np.zeros((side, side))
        module.subside_loads(deflection, response, loads, rows, columns, 1e4, 3e4)
        return deflection

    return call


def rolling_ball(module: Any, share: float) -> Call:
    """A ball of radius 25 under an image of 1,000 by 1,000 doubles."""
    rng, side, radius = np.random.default_rng(0), int(1000 * share**0.5), 25
    padded = np.pad(rng.uniform(0, 255, (side, side)), radius, constant_values=np.inf)
    squares = radius**2 - (np.mgrid[-radius : radius + 1, -radius : radius + 1] ** 2).sum(axis=0)
    ball = np.where(squares >= 0, radius - np.sqrt(abs(squares)), np.inf)
    shapes = [np.array(shape) for shape in [(side, side), padded.shape, ball.shape]]
    return lambda: module.apply_kernel(padded.ravel(), ball.ravel(), np.zeros(side**2), *shapes)


@dataclass(frozen=True)
class HeavyLoop:
    function: str
    file: str  # From the root of the package's recipe.
    prepare: Callable[[Any, float], Call]
    tolerance: float = 0  # For a libm other than the host's.


HEAVY_LOOPS = {
    "gstools-cython": HeavyLoop("summate", "gstools_cython/field.pyx", summate, 1e-10),
    "pystokes": HeavyLoop("mobilityTT", "pystokes/unbounded.pyx", mobility),
    "scikit-bio": HeavyLoop("mantel_perm_pearsonr_cy", "skbio/stats/distance/_cutils.pyx", mantel),
    "landlab": HeavyLoop("subside_loads", "landlab/components/flexure/_ext/flexure2d.pyx", subside),
    "scikit-image": HeavyLoop(
        "apply_kernel", "skimage/restoration/_rolling_ball_cy.pyx", rolling_ball
    ),
}
