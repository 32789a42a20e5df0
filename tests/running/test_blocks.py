"""A `with parallel():` block whose threads have memory of their own."""

import sys
from pathlib import Path

import numpy as np
import oracle
import pytest

import cyoffload

ROWS = np.arange(8000.0).reshape(1000, 8)


@pytest.fixture(scope="module")
def library():
    return oracle.compile_module(Path(__file__).with_name("blocks.pyx"), offload=True, openmp=True)


@pytest.mark.parametrize(
    ("pin", "unforeseen", "place", "threads"),
    [
        ("cpu", False, "cpu", {0}),
        ("off", False, "stock", {0, 1}),
        ("auto", True, "stock", {0, 1}),
    ],
)
def test_the_original_block_keeps_its_threads(library, pin, unforeseen, place, threads):
    out, ran_on = np.ones_like(ROWS), np.full(len(ROWS), -1, np.intc)
    with cyoffload.device(pin), cyoffload.trace() as trace:
        oracle.load(library).add_reversed(ROWS, out, ran_on, unforeseen)
    assert (out == 1 + ROWS[:, ::-1] * (0.5 if unforeseen else 2)).all()
    assert [launch.device for launch in trace.launches] == [place]
    assert set(ran_on) == threads


def test_it_keeps_them_without_the_runtime(library, tmp_path):
    (tmp_path / "blocks.so").symlink_to(library)
    code = """
import sys
sys.modules["cyoffload"] = None
import blocks, numpy as np
threads = np.zeros(4, np.intc)
blocks.add_reversed(np.ones((4, 2)), np.ones((4, 2)), threads, False)
assert threads.tolist() == [0, 0, 1, 1]
"""
    oracle.run([sys.executable, "-c", code], cwd=tmp_path)


@pytest.mark.parametrize(("pin", "expected"), [("auto", [1, 0]), ("off", [1, 1])])
def test_a_block_with_other_effects_runs_once(library, pin, expected):
    out, visits = np.ones(1000), np.zeros(2, np.intc)
    with cyoffload.device(pin):
        oracle.load(library).count_blocks(out, visits)
    assert (out == 0.5).all()
    assert visits.tolist() == expected
