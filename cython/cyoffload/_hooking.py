"""Switches the hook on, and keeps Cython from reusing output that was made without it."""

import functools
import hashlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from pathlib import Path
from typing import Any

from Cython import Utils
from Cython.Build.Dependencies import CompilationOptions

from . import _runtime, frontend

_undo = ExitStack()


@functools.cache
def stamp() -> str:
    """Names this exact cyoffload: any change to the code generator changes it."""
    digest = hashlib.sha256(Path(_runtime.__file__).read_bytes())
    for path in sorted(Path(frontend.__file__).parent.rglob("*")):
        if path.is_file() and path.suffix != ".pyc":
            digest.update(path.read_bytes())
    return f"cyoffload {digest.hexdigest()[:16]}"


def installed() -> bool:
    return stamp() in Utils.GENERATED_BY_MARKER


def replace(owner: Any, name: str, value: Any) -> None:
    _undo.callback(setattr, owner, name, getattr(owner, name))
    setattr(owner, name, value)


def install() -> None:
    """Hooks every later Cython compile of this process."""
    if installed() or _runtime.table is None:  # The pure-Python wheel has nothing to hook in.
        return
    frontend.install()
    _undo.callback(frontend.uninstall)

    # Cython remakes a C file that starts with another marker than its own, so this also
    # makes stock Cython remake ours.
    marker = Utils.GENERATED_BY_MARKER.replace(" */", f" with {stamp()} */")
    replace(Utils, "GENERATED_BY_MARKER", marker)
    replace(Utils, "GENERATED_BY_MARKER_BYTES", marker.encode())

    fingerprint = CompilationOptions.get_fingerprint
    replace(CompilationOptions, "get_fingerprint", lambda options: fingerprint(options) + stamp())


@contextmanager
def hooked() -> Iterator[None]:
    """Hooks the Cython compiles of a block."""
    with nullcontext() if installed() else _undo:
        install()
        yield
