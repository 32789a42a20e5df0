"""Numba-CUDA's forms of loops/others.pyx: a thread for each iteration of the prange loop."""

import math

from numba import cuda, float32, int32
from numpy import ndarray as Array

LONGEST_ROW = 512


def nearest_centre(points: Array, centres: Array, out: Array) -> None:
    i = cuda.grid(1)
    if i >= len(points):
        return
    best, nearest = float32(math.inf), 0
    for c in range(len(centres)):
        squared = float32(0)
        for axis in range(points.shape[1]):
            gap = points[i, axis] - centres[c, axis]
            squared += gap * gap
        if squared < best:
            best, nearest = squared, c
    out[i] = nearest


def edit_distance(reads: Array, gene: Array, out: Array) -> None:
    r = cuda.grid(1)
    if r >= len(reads):
        return
    row = cuda.local.array(LONGEST_ROW, int32)
    for j in range(len(gene) + 1):
        row[j] = j
    for i in range(reads.shape[1]):
        diagonal, row[0] = row[0], i + 1
        for j in range(len(gene)):
            above = row[j + 1]
            row[j + 1] = min(above + 1, row[j] + 1, diagonal + (reads[r, i] != gene[j]))
            diagonal = above
    out[r] = row[len(gene)]


def smooth_both_ways(signals: Array, weight: float, out: Array) -> None:
    i = cuda.grid(1)
    if i >= len(signals):
        return
    level = signals[i, 0]
    for t in range(signals.shape[1]):
        level += weight * (signals[i, t] - level)
        out[i, t] = level
    for t in range(signals.shape[1] - 1, -1, -1):
        level += weight * (out[i, t] - level)
        out[i, t] = level


def deposit(places: Array, out: Array) -> None:
    p = cuda.grid(1)
    if p >= len(places):
        return
    y, x = int(places[p, 0]), int(places[p, 1])
    down, across = places[p, 0] - y, places[p, 1] - x
    cuda.atomic.add(out, (y, x), (1 - down) * (1 - across))
    cuda.atomic.add(out, (y, x + 1), (1 - down) * across)
    cuda.atomic.add(out, (y + 1, x), down * (1 - across))
    cuda.atomic.add(out, (y + 1, x + 1), down * across)


def periodogram(times: Array, values: Array, frequencies: Array, out: Array) -> None:
    f = cuda.grid(1)
    if f >= len(frequencies):
        return
    real = imaginary = 0.0
    for t in range(len(times)):
        real += values[t] * math.cos(frequencies[f] * times[t])
        imaginary += values[t] * math.sin(frequencies[f] * times[t])
    out[f] = real * real + imaginary * imaginary
