"""Times a heavy loop of each package against the package's own OpenMP build."""

import argparse
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from pathlib import Path

import numpy as np

import cyoffload
from cyoffload._side_by_side import import_module

from ..measure import sample
from ..tables import milliseconds
from . import sources
from .catalogue import PACKAGES
from .heavy_loops import HEAVY_LOOPS, Call
from .options import add_packages, known_pin, make_parser


def parse_options() -> argparse.Namespace:
    parser = make_parser("benchmarks.packages.timing", __doc__)
    add_packages(parser, HEAVY_LOOPS)
    add = parser.add_argument
    add(
        "--pins",
        nargs="*",
        type=known_pin,
        default=["auto", "cpu"],
        help="with none, it only builds",
    )
    add("--share", type=float, default=1, help="of the full amount of work")
    add("--seconds", type=float, default=1, help="of timed calls, for each figure")
    add("--warm-up", type=float, default=2, help="seconds of calls before `auto` is timed")
    add("--jobs", type=int, default=os.cpu_count(), help="builds at once")
    return parser.parse_args()


def build(name: str, offload: bool, options: argparse.Namespace) -> Path:
    package, file = PACKAGES[name], Path(HEAVY_LOOPS[name].file)
    folder = options.folder / f"{name}-timed-{'offload' if offload else 'stock'}{options.cflags}"
    if not folder.exists():
        sources.unpack(package, options.sdists, folder)
    root = folder / package.recipe.root
    script = sources.extensions_script(package, root, [file])
    with (folder / "log").open("w") as log:
        subprocess.run(
            [*sources.wrapped(offload), sys.executable, *script],
            cwd=root,
            env=os.environ | sources.compiler_flags(options.cflags),
            stdout=log,
            stderr=log,
            check=True,
        )
    return root / file


def time_calls(call: Call, seconds: float) -> float:
    time.sleep(0.05)  # The last runner's threads spin for a while.
    return min(sample(call, seconds))


def compare(name: str, stock_file: Path, our_file: Path, options: argparse.Namespace) -> None:
    loop = HEAVY_LOOPS[name]
    stock, ours = (
        loop.prepare(import_module(file), options.share) for file in (stock_file, our_file)
    )
    expected = stock()
    stock_seconds = time_calls(stock, options.seconds)
    print(f"{name} {loop.function}: OpenMP build {milliseconds(stock_seconds)} ms", flush=True)
    for pin in options.pins:
        with nullcontext() if pin == "auto" else cyoffload.device(pin):
            if pin == "auto":
                sample(ours, options.warm_up)
            with cyoffload.trace() as trace:
                np.testing.assert_allclose(ours(), expected, rtol=0, atol=loop.tolerance)
            seconds = time_calls(ours, options.seconds)
        launch = trace.launches[-1]
        print(
            f"  {pin:8}{milliseconds(seconds):>8} ms {stock_seconds / seconds:7.2f}x  "
            f"on {launch.device}  {launch.reason}".rstrip(),
            flush=True,
        )


def main() -> None:
    options = parse_options()
    with ThreadPoolExecutor(options.jobs) as pool:
        builds = {
            name: [pool.submit(build, name, offload, options) for offload in (False, True)]
            for name in options.packages
        }
    for name, (stock, ours) in builds.items():
        files = stock.result(), ours.result()
        if options.pins:
            compare(name, *files, options)


if __name__ == "__main__":
    main()
