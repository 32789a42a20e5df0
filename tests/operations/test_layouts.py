"""The runtime reads each view's rank and type from Cython's own structs, in every version."""

import sys
from pathlib import Path

import numpy as np
import oracle
import pytest


@pytest.fixture(scope="module")
def layouts():
    source = Path(__file__).with_name("layouts.pyx")
    return oracle.load(oracle.compile_module(source, offload=False, openmp=True, optimise=False))


def test_cython_has_no_warning(tmp_path):
    (tmp_path / "quiet.pyx").write_text("cimport cyoffload\n")
    oracle.run([sys.executable, "-m", "cython", "-3", "-Werror", tmp_path / "quiet.pyx"])


def test_contiguous_and_sliced_types(layouts):
    c, f, v = np.arange(20.0).reshape(4, 5), np.arange(20.0).reshape(4, 5).T, np.arange(4.0)
    ours = c.copy(), f.copy("F")
    c[:, 1] = v
    f[:3] += 2 * c[:, ::2].T
    c[0, 2:] = -1
    f.T[:, 2:] = c[:, :4] @ f[1:, :3]
    total = c.sum() + f.max() + c[::2].min() + v[1:].sum() + v @ c[:, 3]
    assert layouts.with_layouts(*ours, v) == total
    oracle.assert_same(ours, (c, f))


def test_calls_from_an_openmp_loop(layouts, random):
    a = random.integers(10, size=(8, 100_000)).astype(float)
    out = np.empty_like(a)
    layouts.row_sums(a, out)
    assert (out == a.sum(axis=1, keepdims=True)).all()
