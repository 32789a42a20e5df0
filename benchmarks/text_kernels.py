"""Times `cyoffload.Kernel` and exchange beside CuPy: python -m benchmarks.text_kernels"""

import timeit
from collections.abc import Callable
from typing import Any

import cupy
import numpy as np

import cyoffload

SOURCE = """
extern "C" __global__ void axpy(float alpha, const float* x, float* y, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) y[i] += alpha * x[i];
}
"""
GROUP = 256


def microseconds(call: Callable[[], Any], calls: int) -> float:
    def run() -> None:
        for _ in range(calls):
            call()
        cupy.cuda.runtime.deviceSynchronize()

    return 1e6 * min(timeit.repeat(run, number=1, repeat=3)) / calls


def row(name: str, ours: Callable[[], Any], theirs: Callable[[], Any], calls: int) -> None:
    print(f"| {name} | {microseconds(ours, calls):,.1f} | {microseconds(theirs, calls):,.1f} |")


def compare(n: int, calls: int) -> None:
    kernel, raw = cyoffload.Kernel(SOURCE, "axpy", "cuda"), cupy.RawKernel(SOURCE, "axpy")
    x, y, expected = np.arange(n, dtype=np.float32), np.ones(n, "f4"), np.ones(n, "f4")
    grid, group, alpha, size = (n // GROUP,), (GROUP,), np.float32(2), np.int32(n)

    def peer_from_host() -> None:
        result = cupy.asarray(expected)
        raw(grid, group, (alpha, cupy.asarray(x), result, size))
        result.get(out=expected)

    kernel(2.0, x, y, n)
    peer_from_host()
    np.testing.assert_array_equal(y, expected)
    ours = 2.0, cyoffload.asarray(x, "cuda"), cyoffload.asarray(y, "cuda"), n
    theirs = alpha, cupy.asarray(x), cupy.asarray(y), size
    row(f"{n:,} items on the card", lambda: kernel(*ours), lambda: raw(grid, group, theirs), 200)
    row(f"{n:,} items, NumPy's", lambda: kernel(2.0, x, y, n), peer_from_host, calls)


def main() -> None:
    print("| µs a call | cyoffload | CuPy |\n|---|--:|--:|")
    compare(1024, 200)
    compare(2**25, 2)
    given = cupy.zeros(1024)
    row(
        "Sharing a CuPy array",
        lambda: cyoffload.asarray(given),
        lambda: cupy.from_dlpack(given),
        200,
    )


if __name__ == "__main__":
    main()
