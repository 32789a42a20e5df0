"""Builds the modules, and times and prints rows."""

import os
import statistics
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

from cyoffload._side_by_side import build_module, import_module

from ..cases import FOLDER
from ..measure import SETTLE_SECONDS, sample

HERE = Path(__file__).parent
TURNS = 4


def make(name: str, source: str, offload: bool) -> None:
    FOLDER.mkdir(exist_ok=True)
    build_module(_path(name, offload), source, offload=offload, flags="-O3")


def load(name: str, offload: bool) -> Any:
    return import_module(_path(name, offload))


def _path(name: str, offload: bool) -> Path:
    return FOLDER / f"slices_{name}_{'offload' if offload else 'stock'}.pyx"


def best(call: Callable[[], Any], seconds: float) -> float:
    time.sleep(min(SETTLE_SECONDS, seconds / 4))
    call()
    return min(sample(call, seconds))


def best_in_turns(calls: Sequence[Callable[[], Any]], seconds: float) -> list[float]:
    """For calls that differ by little: taking turns gives all the same clock speed and load."""
    turns = [[min(sample(call, seconds / TURNS)) for call in calls] for _ in range(TURNS)]
    return [min(times) for times in zip(*turns, strict=True)]


def heading(title: str, *columns: str) -> None:
    print(f"\n{title} ({len(os.sched_getaffinity(0))} cores)\n")
    row(*columns)
    row(*["---"] * len(columns))


def row(*cells: str | float) -> None:
    texts = (cell if isinstance(cell, str) else f"{cell:.3g}" for cell in cells)
    print(f"| {' | '.join(texts)} |", flush=True)


def conclude(label: str, ratios: Iterable[float]) -> None:
    print(f"\nGeometric mean {label}: {statistics.geometric_mean(ratios):.2f}", flush=True)
