"""Builds one source several ways, so that a process can compare them."""

import importlib.util
import os
import subprocess
import sys
import sysconfig
from pathlib import Path
from types import ModuleType


def build_module(path: Path, source: str, *, offload: bool, flags: str) -> None:
    """Writes `source` to the .pyx file `path` and builds it there, unless it is up to date.

    Raises `RuntimeError`, with the build's output, when that fails.
    """
    if not path.exists() or path.read_text() != source:
        path.write_text(source)
    builder = ["cyoffload", "build"] if offload else ["Cython.Build.Cythonize", "--inplace"]
    build = subprocess.run(
        [sys.executable, "-m", *builder, "-3", path.name],
        cwd=path.parent,
        env=os.environ | {"CFLAGS": f"{flags} -g0", "LDFLAGS": flags},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        errors="replace",
    )
    if build.returncode != 0:
        raise RuntimeError(f"{path.name} did not build:\n{build.stdout}")


def import_module(path: Path) -> ModuleType:
    """Imports the module that was built from the .pyx file `path`."""
    library = path.with_suffix(sysconfig.get_config_var("EXT_SUFFIX"))
    spec = importlib.util.spec_from_file_location(path.stem, library)
    assert spec and spec.loader
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
