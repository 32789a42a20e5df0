"""Times forty everyday loops against stock Cython, to find the shapes that gain least."""

import argparse
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from statistics import geometric_mean
from typing import Any

import numpy as np

import cyoffload
from cyoffload._side_by_side import import_module

from .cases import Build
from .measure import SETTLE_SECONDS, pinned, sample
from .survey_inputs import INPUTS

RESIDENT = "resident"  # On Arrays that lie on the first CUDA card.


def copies(arguments: tuple[Any, ...], copy: Callable[[np.ndarray], Any]) -> list[Any]:
    return [copy(value) if isinstance(value, np.ndarray) else value for value in arguments]


def outcome(function: Any, arguments: list[Any]) -> list[np.ndarray]:
    return [np.array(0 if value is None else value) for value in (function(*arguments), *arguments)]


def waiting(call: Callable[[], Any]) -> None:
    call()
    cyoffload.synchronize()


def seconds(
    function: Any, arguments: tuple[Any, ...], runner: str, expected: Any, budget: float
) -> float:
    to_card = partial(cyoffload.asarray, device="cuda")
    own = copies(arguments, to_card if runner == RESIDENT else np.copy)
    call = partial(function, *own)
    time.sleep(SETTLE_SECONDS)
    with pinned("cuda" if runner == RESIDENT else runner):
        for actual, wanted in zip(outcome(function, own), expected, strict=True):
            if not np.array_equal(actual, wanted):
                np.testing.assert_allclose(actual, wanted, rtol=1e-6, atol=1e-9)
        if runner == "auto":
            sample(call, budget)
        return min(sample(partial(waiting, call) if runner == RESIDENT else call, budget))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, nargs="+", default=[3_001, 20_000_003])
    parser.add_argument("--pins", nargs="+", default=["auto"], help=f"or {RESIDENT}")
    parser.add_argument("--loops", nargs="+", default=list(INPUTS), choices=INPUTS, metavar="LOOP")
    parser.add_argument("--checks", choices=["on", "off"], default="off")
    parser.add_argument("--seconds", type=float, default=0.1, help="for each time")
    options = parser.parse_args()
    builds = [Build("survey", way, "contiguous", options.checks) for way in ("stock", "offload")]
    with ThreadPoolExecutor() as pool:
        list(pool.map(Build.make, builds))
    stock, ours = (import_module(build.path) for build in builds)
    for steps in options.steps:
        print(f"\n{steps:,} steps: stock's time in µs, and each pin's speed-up\n")
        print(f"{'':18}{'stock':>10}" + "".join(f"{pin:>10}" for pin in options.pins))
        gains = []
        for name in options.loops:
            arguments = INPUTS[name](steps)
            expected = outcome(getattr(stock, name), copies(arguments, np.copy))
            base = seconds(getattr(stock, name), arguments, "stock", expected, options.seconds)
            function = getattr(ours, name)
            gains.append(
                [
                    base / seconds(function, arguments, pin, expected, options.seconds)
                    for pin in options.pins
                ]
            )
            print(
                f"{name:18}{1e6 * base:10.1f}" + "".join(f"{gain:10.2f}" for gain in gains[-1]),
                flush=True,
            )
        means = map(geometric_mean, zip(*gains, strict=True))
        print(f"{'geometric mean':28}" + "".join(f"{mean:10.2f}" for mean in means))


if __name__ == "__main__":
    main()
