from pathlib import Path

import oracle
import pytest
from children import python_in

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
    folder = tmp_path_factory.mktemp("modules")
    for name, openmp in (("loops", False), ("pinned_by_header", True)):
        library = oracle.compile_module(HERE / f"{name}.pyx", offload=True, openmp=openmp)
        (folder / f"{name}.so").symlink_to(library)

    return python_in(folder, IMPORTS)
