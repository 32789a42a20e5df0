"""A package's source distribution."""

import json
import re
import subprocess
import sys
from dataclasses import asdict
from pathlib import Path

from .catalogue import Package


def unpack(package: Package, sdists: Path, folder: Path) -> None:
    """Downloads the sdist unless it is in `sdists`."""
    name = re.sub("[-_.]+", "_", package.name).lower()
    sdist = sdists / f"{name}-{package.version}.tar.gz"
    if not sdist.exists():
        # `pip download` would build the package to learn what it needs.
        sdists.mkdir(parents=True, exist_ok=True)
        download = ["unearth", "--no-binary", "--download", str(sdists), package.requirement]
        subprocess.run([sys.executable, "-m", *download], check=True, stdout=subprocess.DEVNULL)
    folder.mkdir(parents=True, exist_ok=True)
    subprocess.run(["tar", "-xf", sdist, "-C", folder, "--strip-components=1"], check=True)


def files_with_loops(root: Path) -> list[Path]:
    files = sorted(root.rglob("*.pyx"))
    return [file.relative_to(root) for file in files if b"prange(" in file.read_bytes()]


def extensions_script(package: Package, folder: Path, files: list[Path]) -> list[str | Path]:
    """Arguments for Python that build `files` into `folder`, from the recipe's root."""
    script = Path(__file__).with_name("extensions.py")
    return [script, json.dumps(asdict(package.recipe)), folder, *files]


def wrapped(offload: bool) -> list[str]:
    return [sys.executable, "-m", "cyoffload", "wrap"] if offload else []


def compiler_flags(cflags: str) -> dict[str, str]:
    return dict.fromkeys(["CFLAGS", "CXXFLAGS"], f"{cflags} -g0")
