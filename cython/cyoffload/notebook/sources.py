"""The files that a cell includes or cimports, so that editing one builds the cell again."""

import hashlib
import json
from contextlib import suppress
from pathlib import Path

from Cython.Build import Dependencies

_RECORD = "sources.digests"


def record_sources(cell: Path) -> None:
    """Call it in the process that has just cythonized the cell."""
    names = Dependencies.create_dependency_tree().all_dependencies(str(cell))
    digests = {}
    for path in {Path(name).absolute() for name in names} - {cell.absolute()}:
        # A notebook in another folder may have the same cell, and files of its own.
        is_near = path.is_relative_to(Path.cwd())
        digests[str(path.relative_to(Path.cwd()) if is_near else path)] = _digest(path)
    cell.with_name(_RECORD).write_text(json.dumps(digests, sort_keys=True))


def edited_sources(folder: Path) -> dict[str, str]:
    """The present digest of each file that differs from what this folder's build read."""
    edited = {}
    for name, digest in json.loads((folder / _RECORD).read_text()).items():
        with suppress(OSError):  # A worker that shares the cache need not have the file.
            if (present := _digest(Path(name))) != digest:
                edited[name] = present
    return edited


def _digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()
