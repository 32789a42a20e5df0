"""Adds our stages to the pipeline of stock Cython."""

import os
from typing import Any

from .report import RegionReport


def install() -> None:
    """Hooks every later Cython compile of this process. A second call does nothing."""


def explain(path: str | os.PathLike[str], **options: Any) -> list[RegionReport]:
    """Reports on each region of a file, and writes nothing.

    `options` are those of Cython's `CompilationOptions`, such as `include_path`, `cplus` and
    `compiler_directives`. Raises `ValueError` when Cython cannot compile the file.
    """
    return []
