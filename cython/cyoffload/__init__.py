"""Runs Cython's prange loops on the CPU, OpenCL or CUDA, whichever finishes first."""

import os as _os

from . import _runtime, _threadpoolctl  # Built modules look for _runtime.table.
from ._errors import DeviceError, OffloadError
from ._runtime import Array, Kernel, LocalMemory, asarray, empty, opencl_queue, synchronize, zeros

TYPE_CHECKING = False  # Importing `typing` would take longer than all the rest.
if TYPE_CHECKING:
    from ._devices import Device, Problem, device, device_problems, devices
    from ._trace import Launch, Span, Trace, trace

    __version__: str

__all__ = [
    "Array",
    "Device",
    "DeviceError",
    "Kernel",
    "Launch",
    "LocalMemory",
    "OffloadError",
    "Problem",
    "Span",
    "Trace",
    "asarray",
    "device",
    "device_problems",
    "devices",
    "empty",
    "opencl_queue",
    "synchronize",
    "trace",
    "zeros",
]

__pyx_capi__ = _runtime.__pyx_capi__  # Where Cython looks for the functions of __init__.pxd.

# Every built module imports this package, and most programs use none of these.
_LOADED_ON_USE = {
    "._devices": ("Device", "Problem", "device", "device_problems", "devices"),
    "._trace": ("Launch", "Span", "Trace", "trace"),
    ".notebook": ("load_ipython_extension", "unload_ipython_extension"),
}


def __getattr__(name: str) -> object:
    import importlib

    if name == "__version__":
        from importlib.metadata import PackageNotFoundError, version

        try:
            return version(__name__)
        except PackageNotFoundError:  # Meson alone installs no metadata.
            return "unknown"
    for module, names in _LOADED_ON_USE.items():
        if name in names:
            globals()[name] = value = getattr(importlib.import_module(module, __name__), name)
            return value
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})


def _finish_loading() -> None:
    """A child would wait for ever for a module that another thread was importing at the fork."""
    __getattr__("device")
    __getattr__("trace")


if hasattr(_os, "register_at_fork"):
    _os.register_at_fork(before=_finish_loading)
_threadpoolctl.register_when_imported()
