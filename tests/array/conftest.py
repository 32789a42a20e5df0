from pathlib import Path

import oracle
import pytest


@pytest.fixture(scope="session")
def stepping():
    return oracle.load(oracle.compile_module(Path(__file__).parent / "stepping.pyx", offload=True))
