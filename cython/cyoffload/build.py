"""Drop-in replacements for the ways that a build reaches Cython."""

import runpy
from typing import Any

from Cython.Build import Dependencies

from . import _hooking

__all__ = ["cython_main", "cythonize"]


class _HookCarrier:
    """Travels in the options to `cythonize`'s workers, and hooks those that were not forked."""

    def __reduce__(self) -> tuple[Any, ...]:
        return _hook_worker, ()

    def __repr__(self) -> str:
        return "cyoffload"  # Part of the key in Cython's cache, so it must not vary.


def _hook_worker() -> _HookCarrier:
    _hooking.install()
    return _HookCarrier()


def cythonize(module_list: Any, *arguments: Any, **options: Any) -> list[Any]:
    """`Cython.Build.cythonize`, with the loops offloaded."""
    constants = options.get("compile_time_env") or {}
    options["compile_time_env"] = {**constants, "__cyoffload__": _HookCarrier()}
    with _hooking.hooked():
        return Dependencies.cythonize(module_list, *arguments, **options)


def cython_main() -> None:
    """The `cython` command, with the loops offloaded."""
    _hooking.install()
    runpy.run_module("cython", run_name="__main__")


def __getattr__(name: str) -> Any:
    # Meson builds have no use for setuptools, which is slow to import.
    if name == "build_ext":
        from ._build_ext import build_ext

        return build_ext
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
