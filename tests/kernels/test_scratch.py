"""Scratch memory is made private where each iteration writes it before reading it."""

from pathlib import Path

import numpy as np
import oracle
import pytest

from cyoffload import _runtime


@pytest.fixture(scope="module")
def scratch():
    return oracle.build(Path(__file__).with_name("scratch.pyx"))


def test_insertion_into_a_sorted_list(scratch, device, random):
    scratch.check(device, "nearest", random.random((99, 3)), 5, np.zeros((99, 5)))


def test_rows_of_a_recurrence(scratch, device, random):
    series, query = random.random((99, 30)), random.random(20)
    scratch.check(device, "warping_distance", series, query, np.zeros(99))


def test_recurrences_through_memory(scratch, device, random):
    a, b = random.random((2, 99, 30))
    for length in (0, 1, 2, 30):
        scratch.check(device, "sweeps", a, b[:, ::-1], length)
    scratch.check(device, "sweeps", a, a, 30)
    scratch.check(device, "sweeps", a, b, 31, raises=IndexError)


def test_histogram_for_each_iteration(scratch, device, random):
    scratch.check(
        device, "mode", random.integers(0, 256, (50, 99), np.uint8), np.zeros(50, np.intc)
    )


def test_window_filled_by_nested_loops(scratch, device, random):
    image = random.random((40, 50), np.float32)
    scratch.check(device, "median", image, np.zeros_like(image), 2)


def test_scratch_that_is_not_shown_private_keeps_its_own_threads(scratch, random):
    (region,) = (region for region in scratch.regions if region.function == "last_positive")
    assert "writes `found` before reading it" in region.reason
    assert not _runtime.build_region(symbol="loop", file="", function="", line=1, ir=region.ir)[
        "serial"
    ]
    scratch.check("cpu", "last_positive", random.normal(size=(99, 7)), np.zeros(99), on="stock")
