"""Times slice statements and plain range loops beside their peers, after checking each result."""

import argparse
from concurrent.futures import ProcessPoolExecutor

import cyoffload

from . import common, expressions
from .serial import serial
from .statements import statements

PARTS = {
    "large": expressions.large,
    "small": expressions.small,
    "statements": statements,
    "serial": serial,
    "cupy": expressions.against_cupy,
}


def build() -> None:
    jobs = [("expressions", expressions.source(), True)]
    for name in ("serial", "statements"):
        jobs += [(name, (common.HERE / f"{name}.pyx").read_text(), way) for way in (True, False)]
    with ProcessPoolExecutor(3) as pool:
        list(pool.map(common.make, *zip(*jobs, strict=True)))


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.slices", description=__doc__)
    parser.add_argument("--parts", nargs="*", choices=PARTS, help="default: all that can run here")
    parser.add_argument("--count", type=float, default=16e6, help="elements of a large array")
    parser.add_argument("--seconds", type=float, default=0.5, help="spent on each timing")
    options = parser.parse_args()
    build()
    if options.parts is None:
        has_cuda = any(device.kind == "cuda" for device in cyoffload.devices())
        options.parts = [part for part in PARTS if part != "cupy" or has_cuda]
    for part in options.parts:
        PARTS[part](int(options.count), options.seconds)


if __name__ == "__main__":
    main()
