"""What Numba computes for one element, on the CPU and on CUDA alike.

Each peer compiles these for its own target, so none of them calls another.
"""

import math

import numpy as np
from numpy import ndarray as Array

EX = (0, 1, 0, -1, 0, 1, -1, -1, 1)
EY = (0, 0, 1, 0, -1, 1, 1, -1, -1)
WEIGHT = (4 / 9, 1 / 9, 1 / 9, 1 / 9, 1 / 9, 1 / 36, 1 / 36, 1 / 36, 1 / 36)


def luma(rgb: Array, y: int, x: int) -> int:
    return int(0.299 * rgb[y, x, 0] + 0.587 * rgb[y, x, 1] + 0.114 * rgb[y, x, 2] + 0.5)


def call_price(spot: float, strike: float, years: float, rate: float, volatility: float) -> float:
    spread = volatility * math.sqrt(years)
    d1 = (math.log(spot / strike) + (rate + 0.5 * volatility * volatility) * years) / spread
    held = spot * math.erfc(-d1 * math.sqrt(0.5))
    paid = strike * math.exp(-rate * years) * math.erfc((spread - d1) * math.sqrt(0.5))
    return 0.5 * (held - paid)


def mean_of_neighbours(grid: Array, y: int, x: int) -> float:
    return (grid[y - 1, x] + grid[y + 1, x] + grid[y, x - 1] + grid[y, x + 1]) / 4


def stream_and_collide(old: Array, new: Array, omega: float, y: int, x: int) -> None:
    density = ux = uy = 0.0
    for q in range(9):
        f = old[y - EY[q], x - EX[q], q]
        density += f
        ux += f * EX[q]
        uy += f * EY[q]
    ux /= density
    uy /= density
    for q in range(9):
        f = old[y - EY[q], x - EX[q], q]
        along = 3 * (EX[q] * ux + EY[q] * uy)
        shape = 1 + along + 0.5 * along * along - 1.5 * (ux * ux + uy * uy)
        new[y, x, q] = f + omega * (WEIGHT[q] * density * shape - f)


def distance(points: Array, i: int, j: int) -> float:
    squared = 0.0
    for axis in range(points.shape[1]):
        gap = points[i, axis] - points[j, axis]
        squared += gap * gap
    return math.sqrt(squared)


def potential_at(bodies: Array, softening: float, i: int) -> float:
    phi = 0.0
    for j in range(bodies.shape[0]):
        dx = bodies[j, 0] - bodies[i, 0]
        dy = bodies[j, 1] - bodies[i, 1]
        dz = bodies[j, 2] - bodies[i, 2]
        phi -= 1 / math.sqrt(dx * dx + dy * dy + dz * dz + softening)
    return phi


def row_times_column(a: Array, b: Array, i: int, j: int) -> float:
    total = 0.0
    for k in range(a.shape[1]):
        total += a[i, k] * b[k, j]
    return total


def escape_time(limit: int, y: int, x: int, height: int, width: int) -> int:
    cr = -2.0 + 3.0 * x / width
    ci = -1.5 + 3.0 * y / height
    zr = zi = 0.0
    n = 0
    while n < limit and zr * zr + zi * zi <= 4:
        zr, zi = zr * zr - zi * zi + cr, 2 * zr * zi + ci
        n += 1
    return n


def fern_step(state: np.uint64, x: float, y: float) -> tuple[np.uint64, float, float]:
    state ^= state << np.uint64(13)
    state ^= state >> np.uint64(7)
    state ^= state << np.uint64(17)
    chance = (state >> np.uint64(11)) / 9007199254740992.0
    if chance < 0.01:
        return state, 0.0, 0.16 * y
    if chance < 0.86:
        return state, 0.85 * x + 0.04 * y, -0.04 * x + 0.85 * y + 1.6
    if chance < 0.93:
        return state, 0.2 * x - 0.26 * y, 0.23 * x + 0.22 * y + 1.6
    return state, -0.15 * x + 0.28 * y, 0.26 * x + 0.24 * y + 0.44


def fern_pixel(x: float, y: float, height: int, width: int) -> tuple[int, int, bool]:
    row, column = int(y / 10.1 * height), int((x + 3) / 6 * width)
    return row, column, 0 <= row < height and 0 <= column < width


def bilinear(image: Array, y: float, x: float) -> float:
    top, left = int(math.floor(y)), int(math.floor(x))  # noqa: RUF046 (a float on CUDA)
    if top < 0 or left < 0 or top + 1 >= image.shape[0] or left + 1 >= image.shape[1]:
        return 0.0
    down, across = y - top, x - left
    upper = (1 - across) * image[top, left] + across * image[top, left + 1]
    lower = (1 - across) * image[top + 1, left] + across * image[top + 1, left + 1]
    return (1 - down) * upper + down * lower
