"""Sources are joined into few modules, as most of a build is Cython's own memoryview code."""

import sys
from pathlib import Path

import oracle
import pytest

HERE = Path(__file__).parent
sys.path.append(str(HERE.parents[1]))  # For the kernels in benchmarks/.


def joined(folders, name, *files):
    source = folders.mktemp("slices") / f"{name}.pyx"
    source.write_text("\n\n".join((HERE / file).read_text() for file in files))
    return source


@pytest.fixture(scope="session")
def pair(tmp_path_factory):
    """All that stock Cython accepts."""
    files = "ranges.pyx", "statements.pyx", "../../benchmarks/slices/serial.pyx"
    return oracle.build(joined(tmp_path_factory, "accepted", *files))


@pytest.fixture(scope="session")
def cimporting(tmp_path_factory):
    """All that needs `cimport cyoffload`, as C++."""
    source = joined(tmp_path_factory, "cimporting", "reductions.pyx", "settings.pyx")
    return oracle.load(oracle.compile_module(source, offload=True, cplus=True))
