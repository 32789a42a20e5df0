import os
import subprocess
import sys
import textwrap
from pathlib import Path

import oracle
import pytest

import cyoffload

HERE = Path(__file__).parent
IMPORTS = """
import os, signal, sys, threading, time
import numpy as np
import cyoffload, loops, pinned_by_header
"""


@pytest.fixture(scope="session")
def loops():
    return oracle.load(oracle.compile_module(HERE / "loops.pyx", offload=True))


@pytest.fixture
def pin(device):
    """Pins to each device in turn, and fails if a launch runs anywhere else."""
    return cyoffload.device(device, strict=True)


@pytest.fixture(scope="session")
def python(tmp_path_factory):
    """Runs code in a new process, with extra environment variables. It must exit with status 0."""
    folder = tmp_path_factory.mktemp("modules")
    for name, openmp in (("loops", False), ("pinned_by_header", True)):
        library = oracle.compile_module(HERE / f"{name}.pyx", offload=True, openmp=openmp)
        (folder / f"{name}.so").symlink_to(library)

    def run(code, imports=True, **environment):
        result = subprocess.run(
            [sys.executable, "-c", IMPORTS * imports + textwrap.dedent(code)],
            cwd=folder,
            env=os.environ | environment,
            capture_output=True,
            text=True,
            timeout=120,
            check=False,
        )
        assert result.returncode == 0, result.stderr
        return result

    return run
