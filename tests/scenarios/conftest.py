from pathlib import Path

import oracle
import pytest
from children import python_in

IMPORTS = """
import os, signal, sys, threading, time
import numpy as np
import cyoffload, situations
"""


@pytest.fixture(scope="session")
def library():
    source = Path(__file__).with_name("situations.pyx")
    return oracle.compile_module(source, offload=True, openmp=True)


@pytest.fixture(scope="session")
def situations(library):
    return oracle.load(library)


@pytest.fixture(scope="session")
def python(library, tmp_path_factory):
    folder = tmp_path_factory.mktemp("modules")
    (folder / "situations.so").symlink_to(library)
    return python_in(folder, IMPORTS)
