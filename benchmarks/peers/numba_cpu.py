"""Numba's `njit(parallel=True)`."""

import math
from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from numba import prange
from numpy import ndarray as Array

from . import formulas

parallel = numba.njit(parallel=True, cache=True, error_model="numpy")
inlined = numba.njit(inline="always", error_model="numpy")

luma = inlined(formulas.luma)
call_price = inlined(formulas.call_price)
mean_of_neighbours = inlined(formulas.mean_of_neighbours)
stream_and_collide = inlined(formulas.stream_and_collide)
distance = inlined(formulas.distance)
potential_at = inlined(formulas.potential_at)
row_times_column = inlined(formulas.row_times_column)
escape_time = inlined(formulas.escape_time)
fern_step = inlined(formulas.fern_step)
fern_pixel = inlined(formulas.fern_pixel)
bilinear = inlined(formulas.bilinear)


def dynamically_scheduled(function: Callable[..., None]) -> Callable[..., None]:
    """As `schedule="dynamic"` does for the Cython form."""

    def call(*arguments: Any) -> None:
        with numba.parallel_chunksize(1):
            function(*arguments)

    return call


@parallel
def saxpy(a: float, x: Array, y: Array) -> None:
    for i in prange(len(y)):
        y[i] += a * x[i]


@parallel
def sum_of_squares(x: Array) -> float:
    total = 0.0
    for i in prange(len(x)):
        total += x[i] * x[i]
    return total


@parallel
def grey(rgb: Array, out: Array) -> None:
    for y in prange(out.shape[0]):
        for x in range(out.shape[1]):
            out[y, x] = luma(rgb, y, x)


@parallel
def black_scholes(
    spot: Array, strike: Array, years: Array, rate: float, volatility: float, out: Array
) -> None:
    for i in prange(len(out)):
        out[i] = call_price(spot[i], strike[i], years[i], rate, volatility)


@parallel
def softmax(scores: Array, out: Array) -> None:
    width = scores.shape[1]
    for row in prange(scores.shape[0]):
        top = scores[row, 0]
        for j in range(1, width):
            top = max(top, scores[row, j])
        total = np.float32(0)
        for j in range(width):
            out[row, j] = math.exp(scores[row, j] - top)
            total += out[row, j]
        for j in range(width):
            out[row, j] /= total


@parallel
def jacobi(old: Array, new: Array, steps: int) -> None:
    for _ in range(steps):
        for y in prange(1, old.shape[0] - 1):
            for x in range(1, old.shape[1] - 1):
                new[y, x] = mean_of_neighbours(old, y, x)
        old, new = new, old


@parallel
def lattice_boltzmann(old: Array, new: Array, omega: float, steps: int) -> None:
    for _ in range(steps):
        for y in prange(1, old.shape[0] - 1):
            for x in range(1, old.shape[1] - 1):
                stream_and_collide(old, new, omega, np.intp(y), x)
        old, new = new, old


@parallel
def pairwise(points: Array, out: Array) -> None:
    for i in prange(len(points)):
        for j in range(len(points)):
            out[i, j] = distance(points, i, j)


@dynamically_scheduled
@parallel
def triangle(points: Array, out: Array) -> None:
    for i in prange(len(points)):
        for j in range(i):
            out[i, j] = distance(points, i, j)


@parallel
def potential(bodies: Array, softening: float, out: Array) -> None:
    for i in prange(len(out)):
        out[i] = potential_at(bodies, softening, i)


@parallel
def matmul(a: Array, b: Array, out: Array) -> None:
    for i in prange(out.shape[0]):
        for j in range(out.shape[1]):
            out[i, j] = row_times_column(a, b, i, j)


@dynamically_scheduled
@parallel
def mandelbrot(limit: int, out: Array) -> None:
    height, width = out.shape
    for y in prange(height):
        for x in range(width):
            out[y, x] = escape_time(limit, y, x, height, width)


def fern(seeds: Array, length: int, hits: Array) -> None:
    fern_by_thread(seeds, length, hits, min(len(seeds), numba.get_num_threads()))


@parallel
def fern_by_thread(seeds: Array, length: int, hits: Array, threads: int) -> None:
    height, width = hits.shape
    private = np.zeros((threads, height, width), hits.dtype)
    for thread in prange(threads):
        for walker in range(thread, len(seeds), threads):
            state, x, y = seeds[walker], 0.0, 0.0
            for _ in range(length):
                state, x, y = fern_step(state, x, y)
                row, column, inside = fern_pixel(x, y, height, width)
                if inside:
                    private[thread, row, column] += 1
    for row in prange(height):
        for thread in range(threads):
            for column in range(width):
                hits[row, column] += private[thread, row, column]


@parallel
def warp(image: Array, from_y: Array, from_x: Array, out: Array) -> None:
    for y in prange(out.shape[0]):
        for x in range(out.shape[1]):
            out[y, x] = bilinear(image, from_y[y, x], from_x[y, x])


def histogram(values: Array, counts: Array) -> None:
    histogram_by_thread(values, counts, numba.get_num_threads())


@parallel
def histogram_by_thread(values: Array, counts: Array, threads: int) -> None:
    bins = len(counts)
    private = np.zeros((threads, bins + 16), counts.dtype)  # The gap prevents false sharing.
    share = len(values) // threads + 1
    for thread in prange(threads):
        for value in values[thread * share : (thread + 1) * share]:
            if 0 <= value < 1:
                private[thread, int(value * bins)] += 1
    for k in prange(bins):
        for thread in range(threads):
            counts[k] += private[thread, k]


@numba.extending.intrinsic
def popcount(typing_context: Any, bits: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.ctpop(arguments[0])

    return numba.int64(bits), generate


@parallel
def hamming(queries: Array, codes: Array, out: Array) -> None:
    for i in prange(len(queries)):
        for j in range(len(codes)):
            bits = 0
            for word in range(codes.shape[1]):
                bits += popcount(queries[i, word] ^ codes[j, word])
            out[i, j] = bits
