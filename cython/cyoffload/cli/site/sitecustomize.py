"""Hooks Cython in every Python process that `cyoffload wrap` starts, through PYTHONPATH.

Most of those processes never compile anything, so nothing is imported until one does.
"""

import functools
import importlib.machinery
import importlib.util
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from types import ModuleType
from typing import Any

HERE = Path(__file__).parent


def hooking(function: Callable[..., Any]) -> Callable[..., Any]:
    """Makes `function` install the hook before it runs."""

    @functools.wraps(function)
    def hooked(*arguments: Any, **options: Any) -> Any:
        if importlib.util.find_spec("cyoffload") is None:
            sys.path.append(str(HERE.parents[2]))  # The build runs in another environment.
        from cyoffload.cli.wrap import join

        join()
        return function(*arguments, **options)

    return hooked


def watch(main: Any) -> None:
    """Hooks the compiling of a file, and the two places where Cython may decide to skip that."""
    main.run_pipeline = hooking(main.run_pipeline)
    main.compile_single = hooking(main.compile_single)
    main.Utils.file_generated_by_this_cython = hooking(main.Utils.file_generated_by_this_cython)


class CythonFinder:
    """Calls `watch` once Cython's driver is imported."""

    @staticmethod
    def find_spec(
        name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> importlib.machinery.ModuleSpec | None:
        if name != "Cython.Compiler.Main":
            return None
        spec: Any = importlib.machinery.PathFinder.find_spec(name, path, target)
        execute = spec.loader.exec_module

        def execute_and_watch(module: ModuleType) -> None:
            execute(module)
            watch(module)

        spec.loader.exec_module = execute_and_watch
        return spec


def run_hidden_sitecustomize() -> None:
    """Runs the `sitecustomize` that Python would have found without this one."""
    others = [folder for folder in sys.path if Path(folder) != HERE]
    spec = importlib.machinery.PathFinder.find_spec("sitecustomize", others)
    if spec and spec.loader:
        sys.modules["sitecustomize"] = module = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)


sys.meta_path.insert(0, CythonFinder)
run_hidden_sitecustomize()
