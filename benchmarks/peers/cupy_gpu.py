"""CuPy: the natural array expression, or an `ElementwiseKernel` where that would be wasteful."""

import timeit
from typing import Any

import cupy
import numpy as np
from cupy import ndarray as Array


def zeros_like(host: np.ndarray) -> Array:
    return cupy.zeros(host.shape, host.dtype)


def upload(host: np.ndarray, device: Array) -> None:
    device.set(host)


def download(device: Array, host: np.ndarray) -> None:
    device.get(out=host)


synchronize = cupy.cuda.runtime.deviceSynchronize


def copy_bandwidth() -> float:
    """Bytes read and written a second by the driver's copy within the device."""
    source, target = cupy.zeros((2, 2**27))

    def copy() -> None:
        target.data.copy_from_device(source.data, source.nbytes)
        synchronize()

    return 2 * source.nbytes / min(timeit.repeat(copy, number=1, repeat=9))


def kernel(inputs: str, outputs: str, body: str) -> Any:
    return cupy.ElementwiseKernel(inputs, outputs, body, options=("--fmad=false",))


saxpy = kernel("float64 a, float64 x", "float64 y", "y += a * x")


def sum_of_squares(x: Array) -> float:
    return float(x @ x)


luma = kernel(
    "uint8 r, uint8 g, uint8 b",
    "uint8 out",
    "out = (unsigned char)(0.299 * r + 0.587 * g + 0.114 * b + 0.5)",
)


def grey(rgb: Array, out: Array) -> None:
    luma(rgb[..., 0], rgb[..., 1], rgb[..., 2], out)


black_scholes = kernel(
    "float64 spot, float64 strike, float64 years, float64 rate, float64 volatility",
    "float64 out",
    """double spread = volatility * sqrt(years);
    double d1 = (log(spot / strike) + (rate + 0.5 * volatility * volatility) * years) / spread;
    out = spot * normcdf(d1) - strike * exp(-rate * years) * normcdf(d1 - spread)""",
)


def softmax(scores: Array, out: Array) -> None:
    cupy.exp(scores - scores.max(axis=1, keepdims=True), out=out)
    out /= out.sum(axis=1, keepdims=True)


mean_of_four = kernel(
    "float64 a, float64 b, float64 c, float64 d", "float64 out", "out = (a + b + c + d) / 4"
)


def jacobi(old: Array, new: Array, steps: int) -> None:
    for _ in range(steps):
        mean_of_four(old[:-2, 1:-1], old[2:, 1:-1], old[1:-1, :-2], old[1:-1, 2:], new[1:-1, 1:-1])
        old, new = new, old


lattice_step = kernel(
    "raw float64 old, float64 omega, int64 height, int64 width",
    "raw float64 next",
    """const int ex[9] = {0, 1, 0, -1, 0, 1, -1, -1, 1}, ey[9] = {0, 0, 1, 0, -1, 1, 1, -1, -1};
    ptrdiff_t y = i / width, x = i % width;
    if (y > 0 && x > 0 && y < height - 1 && x < width - 1) {
        double f[9], density = 0, ux = 0, uy = 0;
        for (int q = 0; q < 9; q++) {
            f[q] = old[(i - ey[q] * width - ex[q]) * 9 + q];
            density += f[q];
            ux += f[q] * ex[q];
            uy += f[q] * ey[q];
        }
        ux /= density;
        uy /= density;
        for (int q = 0; q < 9; q++) {
            double weight = q == 0 ? 4.0 / 9 : q < 5 ? 1.0 / 9 : 1.0 / 36;
            double along = 3 * (ex[q] * ux + ey[q] * uy);
            double shape = 1 + along + 0.5 * along * along - 1.5 * (ux * ux + uy * uy);
            next[i * 9 + q] = f[q] + omega * (weight * density * shape - f[q]);
        }
    }""",
)


def lattice_boltzmann(old: Array, new: Array, omega: float, steps: int) -> None:
    height, width, _ = old.shape
    for _ in range(steps):
        lattice_step(old, omega, height, width, new, size=height * width)
        old, new = new, old


distances = kernel(
    "raw float64 points, int64 count, int64 axes, bool below_only",
    "float64 out",
    """ptrdiff_t row = i / count, column = i % count;
    double squared = 0;
    if (!below_only || column < row)
        for (int axis = 0; axis < axes; axis++) {
            double gap = points[row * axes + axis] - points[column * axes + axis];
            squared += gap * gap;
        }
    out = sqrt(squared)""",
)


def pairwise(points: Array, out: Array) -> None:
    distances(points, *points.shape, False, out)


def triangle(points: Array, out: Array) -> None:
    distances(points, *points.shape, True, out)


potentials = kernel(
    "raw float64 bodies, int64 count, float64 softening",
    "float64 out",
    """double phi = 0;
    for (ptrdiff_t j = 0; j < count; j++) {
        double dx = bodies[3 * j] - bodies[3 * i];
        double dy = bodies[3 * j + 1] - bodies[3 * i + 1];
        double dz = bodies[3 * j + 2] - bodies[3 * i + 2];
        phi -= 1 / sqrt(dx * dx + dy * dy + dz * dz + softening);
    }
    out = phi""",
)


def potential(bodies: Array, softening: float, out: Array) -> None:
    potentials(bodies, len(bodies), softening, out)


def matmul(a: Array, b: Array, out: Array) -> None:
    cupy.matmul(a, b, out=out)


escape_times = kernel(
    "int32 limit, int64 height, int64 width",
    "int32 out",
    """double cr = -2.0 + 3.0 * (i % width) / width, ci = -1.5 + 3.0 * (i / width) / height;
    double zr = 0, zi = 0;
    int steps = 0;
    for (; steps < limit && zr * zr + zi * zi <= 4; steps++) {
        double real = zr * zr - zi * zi + cr;
        zi = 2 * zr * zi + ci;
        zr = real;
    }
    out = steps""",
)


def mandelbrot(limit: int, out: Array) -> None:
    escape_times(limit, *out.shape, out)


walk = kernel(
    "uint64 seed, int32 length, int64 height, int64 width",
    "raw int32 hits",
    """unsigned long long state = seed;
    double x = 0, y = 0;
    for (int step = 0; step < length; step++) {
        state ^= state << 13;
        state ^= state >> 7;
        state ^= state << 17;
        double chance = (state >> 11) / 9007199254740992.0, was = x;
        if (chance < 0.01) x = 0, y = 0.16 * y;
        else if (chance < 0.86) x = 0.85 * x + 0.04 * y, y = -0.04 * was + 0.85 * y + 1.6;
        else if (chance < 0.93) x = 0.2 * x - 0.26 * y, y = 0.23 * was + 0.22 * y + 1.6;
        else x = -0.15 * x + 0.28 * y, y = 0.26 * was + 0.24 * y + 0.44;
        ptrdiff_t column = (x + 3) / 6 * width, row = y / 10.1 * height;
        if (row >= 0 && row < height && column >= 0 && column < width)
            atomicAdd(&hits[row * width + column], 1);
    }""",
)


def fern(seeds: Array, length: int, hits: Array) -> None:
    walk(seeds, length, *hits.shape, hits)


bilinear = kernel(
    "raw float32 image, int64 height, int64 width, float32 y, float32 x",
    "float32 out",
    """ptrdiff_t top = floor(y), left = floor(x), at = top * width + left;
    out = 0;
    if (top >= 0 && left >= 0 && top + 1 < height && left + 1 < width) {
        double down = y - top, across = x - left;
        double upper = (1 - across) * image[at] + across * image[at + 1];
        double lower = (1 - across) * image[at + width] + across * image[at + width + 1];
        out = (1 - down) * upper + down * lower;
    }""",
)


def warp(image: Array, from_y: Array, from_x: Array, out: Array) -> None:
    bilinear(image, *image.shape, from_y, from_x, out)


def histogram(values: Array, counts: Array) -> None:
    inside = values[(values >= 0) & (values < 1)]
    counts += cupy.bincount((inside * len(counts)).astype(cupy.int32), minlength=len(counts))


differing_bits = kernel(
    "raw uint64 queries, raw uint64 codes, int64 count, int64 words",
    "int32 out",
    """ptrdiff_t query = i / count * words, code = i % count * words;
    int bits = 0;
    for (int word = 0; word < words; word++)
        bits += __popcll(queries[query + word] ^ codes[code + word]);
    out = bits""",
)


def hamming(queries: Array, codes: Array, out: Array) -> None:
    differing_bits(queries, codes, *codes.shape, out)
