"""A case is a workload at one size, in one layout, with Cython's checks on or off."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from cyoffload._side_by_side import build_module, import_module

from .workloads import ALL_WORKLOADS, Arguments, Workload

LOOPS = Path(__file__).parent / "loops"
FOLDER = Path(__file__).parents[1] / "build-benchmarks"
UNCHECKED = "# cython: boundscheck=False, wraparound=False, cdivision=True\n"

SHARES_OF_LARGE = {"small": 1 / 1000, "medium": 1 / 16, "large": 1, "huge": 8}
FLAGS = {
    "oracle": "-O2",
    "serial": "-O3",
    "stock": "-O3 -fopenmp",
    "offload": "-O3 -fopenmp",
    "offload_pool": "-O3",
}


@dataclass(frozen=True)
class Build:
    """One file of loops/, built one way."""

    module: str
    way: str  # A key of FLAGS.
    layout: str
    checks: str

    @property
    def path(self) -> Path:
        return FOLDER / f"{self.module}_{self.way}_{self.layout}_checks_{self.checks}.pyx"

    def make(self) -> None:
        source = (LOOPS / f"{self.module}.pyx").read_text()
        if self.layout == "strided":
            source = source.replace("::1]", ":]")
        if self.checks == "off":
            source = UNCHECKED + source
        FOLDER.mkdir(exist_ok=True)
        offload = self.way.startswith("offload")
        build_module(self.path, source, offload=offload, flags=FLAGS[self.way])


@dataclass(frozen=True)
class Case:
    name: str
    size: str  # "tiny", a key of SHARES_OF_LARGE, or a count.
    layout: str
    checks: str

    @property
    def workload(self) -> Workload:
        return ALL_WORKLOADS[self.name]

    @property
    def count(self) -> int:
        if self.size in SHARES_OF_LARGE:
            return int(self.workload.large * SHARES_OF_LARGE[self.size]) | 1
        return 10 if self.size == "tiny" else int(self.size)

    @property
    def setting(self) -> str:
        return f"size {self.size}, {self.layout}, checks {self.checks}"

    def build(self, way: str) -> Build:
        return Build(self.workload.module, way, self.layout, self.checks)

    def function(self, way: str) -> Any:
        return getattr(import_module(self.build(way).path), self.workload.function)

    def arguments(self) -> Arguments:
        arguments = self.workload.make(self.count, np.random.default_rng(0))
        if self.layout == "strided":
            return {name: spread_out(value) for name, value in arguments.items()}
        return arguments


def spread_out(value: Any) -> Any:
    """An array becomes every other element of one twice as wide."""
    if not isinstance(value, np.ndarray):
        return value
    return np.repeat(value, 2, axis=-1)[..., ::2]
