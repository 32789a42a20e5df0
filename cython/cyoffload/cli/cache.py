"""`cyoffload cache`: shows and clears what is kept on disk."""

import argparse
import re
import shutil
from pathlib import Path

from .. import _runtime
from ..display.table import size
from .errors import CommandError

PARTS = {
    "kernels": "compiled kernels",
    "history-*": "timings of regions",
    "drivers": "lists of devices",
    "cells": "notebook cells",
}


def run(options: argparse.Namespace) -> int:
    folder = _runtime.cache_folder()
    if not folder:
        raise CommandError("there is no cache: set CYOFFLOAD_CACHE_DIR or HOME.")
    clearing = options.clear or options.action == "clear"
    print(folder)
    try:
        for pattern, title in PARTS.items():
            entries = entries_in(Path(folder), pattern)
            print(f"  {title:20}{len(entries):6}{size(sum(map(bytes_in, entries))):>11}")
            for entry in entries if clearing else []:
                (shutil.rmtree if entry.is_dir() else Path.unlink)(entry)
    except OSError as error:
        raise CommandError(str(error)) from None
    print("Cleared." if clearing else "`cyoffload cache clear` removes these.")
    return 0


def entries_in(folder: Path, pattern: str) -> list[Path]:
    """Only those named by a digest, since the user may keep other files in the same folder."""
    return [path for path in folder.glob(f"{pattern}/*") if re.match("[0-9a-f]{16}", path.name)]


def bytes_in(entry: Path) -> int:
    return sum(path.stat().st_size for path in [entry, *entry.rglob("*")] if path.is_file())
