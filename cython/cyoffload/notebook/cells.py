"""Cells as modules: built once, kept on disk, and made again wherever they are unpickled."""

import atexit
import copyreg
import functools
import hashlib
import json
import linecache
import os
import re
import shutil
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any

import Cython

from .. import _hooking, _runtime
from .._side_by_side import import_module
from ..frontend import RegionReport
from .sources import edited_sources

_MOST_KEPT = 200
_BUILD_VARIABLES = ("CC", "CXX", "CFLAGS", "CXXFLAGS", "CPPFLAGS", "LDFLAGS")
_PICKLE_VERSION = 1

_modules: dict[str, ModuleType] = {}
_loading = threading.RLock()


class CellError(Exception):
    """Cython or the C compiler refused a cell."""

    def _render_traceback_(self) -> list[str]:
        return [str(self)]  # IPython shows this in place of our own frames.


@dataclass(frozen=True)
class Built:
    """What the build of a cell left."""

    source: Path
    regions: list[RegionReport]
    remarks: str | None  # The compilers' warnings, or None if an earlier build was found.


def build(
    line: str, code: str, waiting: Callable[[], AbstractContextManager[Any]] = nullcontext
) -> Built:
    """`line` holds the options of `%%cython`. Any compiling is done inside `waiting()`."""
    variables = [os.environ.get(name) for name in _BUILD_VARIABLES]
    inputs = (line, code, _hooking.stamp(), Cython.__version__, sys.version, sys.prefix, variables)
    folder = _folder_for(inputs)
    while folder.exists() and (edited := edited_sources(folder)):
        folder = _folder_for((folder.name, edited))
    remarks = None
    if not folder.exists():
        with waiting():
            remarks = _compile(folder, line, code)
        _trim(folder.parent)
    os.utime(folder)
    (source,) = folder.glob("*.pyx")
    report = source.with_suffix(".json")  # The pure-Python wheel writes none.
    regions = json.loads(report.read_text())["regions"] if report.exists() else []
    return Built(source, [RegionReport(**fields) for fields in regions], remarks)


def load(line: str, code: str) -> ModuleType:
    """The module of a cell, whose top level runs once in each process."""
    with _loading:
        source = build(line, code).source
        key = source.parent.name
        if key not in _modules:
            # Tracebacks can then quote the cell.
            linecache.cache[source.name] = (len(code), None, code.splitlines(True), source.name)
            sys.modules.pop(source.stem, None)
            _modules[key] = module = import_module(source)
            module.__cyoffload_cell__ = (line, code)  # type: ignore[attr-defined]
            for kind in {type(value) for value in vars(module).values()}:
                if kind.__name__ in ("cython_function_or_method", "fused_cython_function"):
                    copyreg.pickle(kind, _reduce_function)
        sys.modules[source.stem] = _modules[key]
        return _modules[key]


def _folder_for(inputs: object) -> Path:
    return _shelf() / hashlib.sha256(repr(inputs).encode()).hexdigest()[:16]


@functools.cache
def _shelf() -> Path:
    if cache := _runtime.cache_folder():
        with suppress(OSError):
            shelf = Path(cache, "cells")
            Path(cache).mkdir(mode=0o700, parents=True, exist_ok=True)
            shelf.mkdir(mode=0o700, exist_ok=True)
            # What is found here gets run, so nobody else may have put it there.
            is_ours = os.name != "posix" or shelf.stat().st_uid == os.geteuid()
            if is_ours and os.access(shelf, os.W_OK):
                return shelf
    shelf = Path(tempfile.mkdtemp(prefix="cyoffload-cells-"))
    atexit.register(shutil.rmtree, shelf, ignore_errors=True)
    return shelf


def _compile(folder: Path, line: str, code: str) -> str:
    """Builds aside and renames, since the workers of one machine all build a cell at once."""
    search_path = os.pathsep.join(map(str, sys.path))  # Where Cython looks for .pxd files.
    folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent, prefix=folder.name) as aside:
        work = Path(aside, folder.name)
        work.mkdir()
        child = subprocess.run(
            [sys.executable, "-P", "-m", "cyoffload.notebook.builder", str(work), line],
            input=code,
            env=os.environ | {"PYTHONPATH": search_path, "PYTHONUTF8": "1"},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
        )
        output = _naming_the_cell(child.stdout, folder.name)
        if child.returncode != 0:
            raise CellError(output)
        try:
            work.rename(folder)
        except OSError:
            if not folder.exists():
                raise
    return output


def _naming_the_cell(output: str, folder: str) -> str:
    place = rf"(?m)^(warning: |performance hint: )?.*{folder}[/\\][^/\\]+\.pyx(?=:\d)"
    return re.sub(place, r"\1cell", output).strip()


def _trim(shelf: Path) -> None:
    with suppress(FileNotFoundError):  # Another process is trimming too.
        for folder in sorted(shelf.iterdir(), key=lambda path: -path.stat().st_mtime)[_MOST_KEPT:]:
            shutil.rmtree(folder, ignore_errors=True)


def _reduce_function(function: Any) -> Any:
    """Cython's functions share a type, so those of other modules come here too."""
    recipe = function.__globals__.get("__cyoffload_cell__")
    if recipe is None:
        return function.__reduce__()
    return _restore_function, (_PICKLE_VERSION, *recipe, function.__qualname__)


def _restore_function(version: int, *fields: str) -> Any:
    if version != _PICKLE_VERSION:
        raise ValueError("this cell's function was pickled by a newer cyoffload; upgrade this one")
    line, code, name = fields
    return functools.reduce(getattr, name.split("."), load(line, code))
