"""Stands in for the runtime in the pure-Python wheel, where code runs as stock Cython made it."""

import os
import platform
from collections.abc import Callable
from pathlib import Path
from typing import Any, NoReturn

import numpy as np

from cyoffload._errors import DeviceError

table = None  # Tells builds to leave Cython unhooked.
__pyx_capi__: dict[str, object] = {}

_CAUSE = "this is cyoffload's pure-Python wheel, which has no runtime."
_CURE = "On Linux x86-64, run: pip install --force-reinstall --no-binary cyoffload cyoffload"


def parse_pin(text: str) -> str:
    return "".join(text.split()).lower()


def enter_pin(name: str, strict: bool = False) -> None:
    if name not in ("auto", "cpu", "off"):
        raise DeviceError(f"there is no device '{name}', only cpu: {_CAUSE}")


def leave_pin() -> list[str]:
    return []


def survey() -> tuple[list[tuple[str, str, str, int]], list[tuple[str, str, str]]]:
    host = ("cpu", "cpu", f"{platform.machine()}, through stock Cython", 0)
    return [host], [(kind, _CAUSE, _CURE) for kind in ("cuda", "opencl")]


def open_trace(other_threads: bool) -> int:
    return 0


def read_trace(trace: int, close: bool) -> tuple[list[Any], list[Any]]:
    return [], []


def drivers_busy() -> bool:
    return False


def synchronize() -> None:
    """Nothing is ever queued."""


def cache_folder() -> str:
    return os.environ.get("CYOFFLOAD_CACHE_DIR") or str(Path.home() / ".cache" / "cyoffload")


class Array(np.ndarray):
    """An array whose only device is the CPU."""

    def to(self, device: Any) -> "Array":
        enter_pin(parse_pin(getattr(device, "name", device) or "auto"))
        return self

    pin = to


def asarray(data: Any, device: Any = None, *, dtype: Any = None) -> Array:
    if not isinstance(data, Array) or (dtype is not None and data.dtype != dtype):
        data = np.array(data, dtype).view(Array)
    return data.to(device)


def empty(shape: Any, dtype: Any = float, device: Any = None, *, order: Any = "C") -> Array:
    return np.empty(shape, dtype, order).view(Array).to(device)


def zeros(shape: Any, dtype: Any = float, device: Any = None, *, order: Any = "C") -> Array:
    return np.zeros(shape, dtype, order).view(Array).to(device)


def __getattr__(name: str) -> Callable[..., NoReturn]:
    """All else needs a device or the compiler."""
    if name.startswith("__"):
        raise AttributeError(name)

    def refuse(*_: object, **__: object) -> NoReturn:
        raise DeviceError(f"{_CAUSE}\n    {_CURE}")

    return refuse
