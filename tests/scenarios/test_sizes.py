"""Counts that overflow 32 bits, and many iterations on few elements."""

import mmap

import numpy as np
import pytest

import cyoffload


def on(device):
    return cyoffload.device(device, strict=True)


def test_a_million_iterations_add_into_four_bins(situations, random, device):
    bins, counts = random.integers(4, size=1_000_000, dtype=np.uint8), np.ones(4, int)
    with on(device):
        situations.count(bins, counts)
    assert (counts == 1 + np.bincount(bins)).all()


def test_more_than_two_to_the_31_iterations(situations, device):
    n = 2**31 + 77
    with on(device):
        assert situations.sum_of_indexes(n) == n * (n - 1) // 2


@pytest.mark.parametrize("step", [2**25 + 1, -(2**32) - 1])
def test_a_view_that_spans_more_than_two_to_the_32_bytes(situations, device, step):
    memory = mmap.mmap(-1, 2**32 + 2**26, mmap.MAP_PRIVATE)  # Only touched pages take room.
    memory.madvise(mmap.MADV_NOHUGEPAGE)
    whole = np.frombuffer(memory, np.uint8)
    with on(device):
        situations.mark(whole[::step])
    assert (whole[::step] == 1).all()
    assert not whole[:: step - 1][1:].any()


@pytest.mark.heavy
def test_more_than_two_to_the_32_items(situations, device):
    a = np.zeros(2**32 + 77, np.uint8)
    with on(device):
        situations.mark(a)
    for block, start in enumerate(range(0, a.size, 2**28)):
        assert (a[start : start + 2**28] == block + 1).all()
