"""Draws the Mandelbrot set with a text kernel on every device found, each to a PGM image.

Usage: python fractal.py [FOLDER] [WIDTH]
"""

import sys
import time
from pathlib import Path

import numpy as np

import cyoffload

# One body serves both languages.
PRELUDES = {
    "opencl": """
        #define KERNEL kernel
        #define GLOBAL global
        #define INDEX(axis, letter) get_global_id(axis)
    """,
    "cuda": """
        #define KERNEL __global__
        #define GLOBAL
        #define INDEX(axis, letter) (blockIdx.letter * blockDim.letter + threadIdx.letter)
    """,
}
BODY = """
    typedef struct { float left, top, step; } Window;

    KERNEL void mandelbrot(GLOBAL unsigned char* image, int width, Window window) {
        int column = INDEX(0, x), row = INDEX(1, y), steps = 0;
        float re = window.left + column * window.step, im = window.top - row * window.step;
        for (float a = 0, b = 0; steps < 255 && a * a + b * b <= 4; ++steps) {
            float next = a * a - b * b + re;
            b = 2 * a * b + im;
            a = next;
        }
        image[row * width + column] = 255 - steps;
    }
"""
WINDOW = np.dtype([("left", "f4"), ("top", "f4"), ("step", "f4")])


def draw(device: cyoffload.Device, width: int) -> tuple[np.ndarray, float]:
    """The image, and the seconds that it took once the kernel was compiled."""
    height = width * 3 // 4
    language = "cuda" if device.kind == "cuda" else "opencl"
    # Without fused multiply-adds, every device draws the very same picture.
    kernel = cyoffload.Kernel(PRELUDES[language] + BODY, "mandelbrot", language, contract=False)
    window = np.array((-2.2, 1.2, 3.2 / width), WINDOW)
    image = np.empty((height, width), np.uint8)
    for _ in range(2):
        start = time.perf_counter()
        kernel(image, width, window, global_size=(width, height), device=device)
    return image, time.perf_counter() - start


def main(folder: str = ".", width: str = "1024") -> None:
    for device in cyoffload.devices():
        try:
            image, seconds = draw(device, int(width))
        except cyoffload.DeviceError as error:  # The CPU needs an OpenCL driver, such as PoCL.
            print(f"{device.name}: {error}")
            continue
        path = Path(folder, f"mandelbrot-{device.name.replace(':', '')}.pgm")
        path.write_bytes(b"P5 %d %d 255\n" % image.shape[::-1] + image.tobytes())
        print(f"{device.name} ({device.description}): {path} in {1000 * seconds:.1f} ms")


if __name__ == "__main__":
    main(*sys.argv[1:])
