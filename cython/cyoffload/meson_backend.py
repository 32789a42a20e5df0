"""meson-python's build backend, with `cyoffload-cython` as the Cython compiler.

Meson takes a compiler from the environment or a native file, and pyproject.toml can name neither
in a way that holds for every build folder.
"""

import os
from typing import Any

import mesonpy

os.environ["CYTHON"] = "cyoffload-cython"


def __getattr__(name: str) -> Any:
    return getattr(mesonpy, name)
