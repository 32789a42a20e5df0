"""What became of each region of a file."""

import json
import os
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from Cython.Compiler.Scanning import FileSourceDescriptor


@dataclass(frozen=True)
class RegionReport:
    """Where one region can run and, where it cannot, why not."""

    file: str
    line: int
    function: str
    kind: str
    devices: list[str]
    reason: str  # The cause, then on a second line the way out; empty when every device takes it.
    reason_line: int  # 0 when the reason is about the region as a whole.
    ir: str  # Empty when the region could not be lowered.
    resident: bool = False  # Its arrays may stay on a device from one launch to the next.
    is_copy: bool = False  # Or a fill. On the CPU, the runtime's own loops do it.


def file_name(source: Any) -> str:
    """The path from the working folder, or for a file elsewhere the module's own path."""
    name = source.get_filenametable_entry()
    return str(source.path_description if Path(name).is_absolute() else name)


def omit_from_names(folder: Path) -> None:
    """From now on, regions and tracebacks name the files of this folder without it."""
    stock = FileSourceDescriptor.__init__

    def describe(source: Any, *arguments: Any, **named: Any) -> None:
        stock(source, *arguments, **named)
        if (path := Path(source.filename).absolute()).parent == folder.absolute():
            source.file_path = path.name

    FileSourceDescriptor.__init__ = describe


def append_report(file: str, regions: list[RegionReport]) -> None:
    """Adds a line for this compile to the file that CYOFFLOAD_REPORT names, if any."""
    if path := os.environ.get("CYOFFLOAD_REPORT"):
        line = json.dumps({"file": file, "regions": [asdict(region) for region in regions]})
        # One unbuffered write keeps the lines of parallel compiles apart.
        with Path(path).open("ab", buffering=0) as report:
            report.write(line.encode() + b"\n")
