"""Numba-CUDA: a thread per output element, as an expert writes first."""

import math
import warnings
from typing import Any

import numpy as np
from numpy import ndarray as Array

from . import formulas

# Numba-CUDA 0.30 needs this name, which NumPy 2.5 dropped.
vars(np).setdefault("row_stack", np.vstack)
from numba import cuda, float32, float64  # noqa: E402

from . import numba_cuda_others as others  # noqa: E402

warnings.filterwarnings("ignore", message=".*Grid size")

BLOCK = 256

on_device = cuda.jit(device=True)
luma = on_device(formulas.luma)
call_price = on_device(formulas.call_price)
mean_of_neighbours = on_device(formulas.mean_of_neighbours)
stream_and_collide = on_device(formulas.stream_and_collide)
distance = on_device(formulas.distance)
potential_at = on_device(formulas.potential_at)
row_times_column = on_device(formulas.row_times_column)
escape_time = on_device(formulas.escape_time)
fern_step = on_device(formulas.fern_step)
fern_pixel = on_device(formulas.fern_pixel)
bilinear = on_device(formulas.bilinear)


def zeros_like(host: Array) -> Any:
    return cuda.to_device(np.zeros(host.shape, host.dtype))


def upload(host: Array, device: Any) -> None:
    device.copy_to_device(host)


def download(device: Any, host: Array) -> None:
    device.copy_to_host(host)


synchronize = cuda.synchronize


def grid(*shape: int) -> tuple[Any, Any]:
    """A launch with a thread for each element; x runs along the last axis."""
    if len(shape) == 1:
        return math.ceil(shape[0] / BLOCK), BLOCK
    return (math.ceil(shape[1] / 32), math.ceil(shape[0] / 8)), (32, 8)


def thread_per_element(kernel: Any) -> Any:
    """Launches the kernel over its last argument."""
    compiled = cuda.jit(kernel)
    return lambda *arguments: compiled[grid(*arguments[-1].shape)](*arguments)


@thread_per_element
def saxpy(a: float, x: Array, y: Array) -> None:
    i = cuda.grid(1)
    if i < len(y):
        y[i] += a * x[i]


@on_device
def fold_block(shared: Array, value: float, maximum: bool) -> float:
    """The sum or the maximum of `value` over the block, in every thread."""
    me = cuda.threadIdx.x
    cuda.syncthreads()
    shared[me] = value
    half = BLOCK // 2
    while half > 0:
        cuda.syncthreads()
        if me < half:
            other = shared[me + half]
            shared[me] = max(shared[me], other) if maximum else shared[me] + other
        half //= 2
    cuda.syncthreads()
    return shared[0]


@cuda.jit
def add_squares(x: Array, total: Array) -> None:
    mine = 0.0
    for i in range(cuda.grid(1), len(x), cuda.gridsize(1)):
        mine += x[i] * x[i]
    ours = fold_block(cuda.shared.array(BLOCK, float64), mine, False)
    if cuda.threadIdx.x == 0:
        cuda.atomic.add(total, 0, ours)


def sum_of_squares(x: Any) -> float:
    total = cuda.to_device(np.zeros(1))
    add_squares[grid(min(len(x), 2048 * BLOCK))](x, total)
    return total.copy_to_host()[0]


@thread_per_element
def grey(rgb: Array, out: Array) -> None:
    x, y = cuda.grid(2)
    if y < out.shape[0] and x < out.shape[1]:
        out[y, x] = luma(rgb, y, x)


@thread_per_element
def black_scholes(
    spot: Array, strike: Array, years: Array, rate: float, volatility: float, out: Array
) -> None:
    i = cuda.grid(1)
    if i < len(out):
        out[i] = call_price(spot[i], strike[i], years[i], rate, volatility)


@cuda.jit
def softmax_block_per_row(scores: Array, out: Array) -> None:
    shared = cuda.shared.array(BLOCK, float32)
    row, first, width = cuda.blockIdx.x, cuda.threadIdx.x, scores.shape[1]
    top = scores[row, 0]
    for j in range(first, width, BLOCK):
        top = max(top, scores[row, j])
    top = fold_block(shared, top, True)
    total = float32(0)
    for j in range(first, width, BLOCK):
        out[row, j] = math.exp(scores[row, j] - top)
        total += out[row, j]
    total = fold_block(shared, total, False)
    for j in range(first, width, BLOCK):
        out[row, j] /= total


def softmax(scores: Any, out: Any) -> None:
    softmax_block_per_row[len(scores), BLOCK](scores, out)


@thread_per_element
def jacobi_step(old: Array, new: Array) -> None:
    x, y = cuda.grid(2)
    if 0 < y < old.shape[0] - 1 and 0 < x < old.shape[1] - 1:
        new[y, x] = mean_of_neighbours(old, y, x)


def jacobi(old: Any, new: Any, steps: int) -> None:
    for _ in range(steps):
        jacobi_step(old, new)
        old, new = new, old


@cuda.jit
def lattice_step(old: Array, new: Array, omega: float) -> None:
    x, y = cuda.grid(2)
    if 0 < y < old.shape[0] - 1 and 0 < x < old.shape[1] - 1:
        stream_and_collide(old, new, omega, y, x)


def lattice_boltzmann(old: Any, new: Any, omega: float, steps: int) -> None:
    for _ in range(steps):
        lattice_step[grid(*old.shape[:2])](old, new, omega)
        old, new = new, old


@thread_per_element
def pairwise(points: Array, out: Array) -> None:
    j, i = cuda.grid(2)
    if i < len(points) and j < len(points):
        out[i, j] = distance(points, i, j)


@thread_per_element
def triangle(points: Array, out: Array) -> None:
    j, i = cuda.grid(2)
    if j < i < len(points):
        out[i, j] = distance(points, i, j)


@thread_per_element
def potential(bodies: Array, softening: float, out: Array) -> None:
    i = cuda.grid(1)
    if i < len(out):
        out[i] = potential_at(bodies, softening, i)


@thread_per_element
def matmul(a: Array, b: Array, out: Array) -> None:
    j, i = cuda.grid(2)
    if i < out.shape[0] and j < out.shape[1]:
        out[i, j] = row_times_column(a, b, i, j)


@thread_per_element
def mandelbrot(limit: int, out: Array) -> None:
    x, y = cuda.grid(2)
    if y < out.shape[0] and x < out.shape[1]:
        out[y, x] = escape_time(limit, y, x, out.shape[0], out.shape[1])


@cuda.jit
def walk(seeds: Array, length: int, hits: Array) -> None:
    walker = cuda.grid(1)
    if walker < len(seeds):
        state, x, y = seeds[walker], 0.0, 0.0
        for _ in range(length):
            state, x, y = fern_step(state, x, y)
            row, column, inside = fern_pixel(x, y, hits.shape[0], hits.shape[1])
            if inside:
                cuda.atomic.add(hits, (row, column), 1)


def fern(seeds: Any, length: int, hits: Any) -> None:
    walk[grid(len(seeds))](seeds, length, hits)


@thread_per_element
def warp(image: Array, from_y: Array, from_x: Array, out: Array) -> None:
    x, y = cuda.grid(2)
    if y < out.shape[0] and x < out.shape[1]:
        out[y, x] = bilinear(image, from_y[y, x], from_x[y, x])


@cuda.jit
def count(values: Array, counts: Array) -> None:
    i = cuda.grid(1)
    if i < len(values) and 0 <= values[i] < 1:
        cuda.atomic.add(counts, int(values[i] * len(counts)), 1)


def histogram(values: Any, counts: Any) -> None:
    count[grid(len(values))](values, counts)


@thread_per_element
def hamming(queries: Array, codes: Array, out: Array) -> None:
    j, i = cuda.grid(2)
    if i < len(queries) and j < len(codes):
        bits = np.uint64(0)
        for word in range(codes.shape[1]):
            bits += np.uint64(cuda.popc(queries[i, word] ^ codes[j, word]))
        out[i, j] = bits


def thread_per_row(kernel: Any, of_argument: int = 0) -> Any:
    compiled = cuda.jit(kernel)
    return lambda *arguments: compiled[grid(len(arguments[of_argument]))](*arguments)


nearest_centre = thread_per_row(others.nearest_centre)
edit_distance = thread_per_row(others.edit_distance)
smooth_both_ways = thread_per_row(others.smooth_both_ways)
deposit = thread_per_row(others.deposit)
periodogram = thread_per_row(others.periodogram, of_argument=2)
