"""Loops whose data decides which iterations may run at once."""

from pathlib import Path

import numpy as np
import oracle
import pytest

import cyoffload

SIZE = 50_003
RANDOM = np.random.default_rng(0)
VALUES = RANDOM.random(SIZE)
PERMUTATION = RANDOM.permutation(SIZE)


@pytest.fixture(scope="module")
def irregular():
    return oracle.build(Path(__file__).with_name("irregular.pyx"), openmp=True)


def negative_at(*places):
    a = VALUES.copy()
    a[list(places)] = -1
    return a


def test_a_permutation_is_scattered_at_once(irregular, device):
    irregular.check(device, "scatter", VALUES, PERMUTATION, np.zeros(SIZE))


@pytest.mark.parametrize("rows", [3, 1001])
def test_rows_of_any_length_are_filled_at_once(irregular, device, random, rows):
    starts = np.cumsum(random.integers(8, size=rows + 1))
    irregular.check(device, "pad_rows", starts, VALUES, np.full((rows, 7), -1.0))


def test_one_repeated_index_keeps_the_order(irregular, device):
    index = PERMUTATION.copy()
    index[SIZE // 2] = index[SIZE // 2 - 20]
    (launch,) = irregular.check(device, "scatter", VALUES, index, np.zeros(SIZE), on="stock")
    assert "out" in launch.reason


def test_a_verdict_is_not_reused_when_only_the_data_changes(irregular, device):
    for parent, on in ((np.arange(SIZE), device), (np.arange(SIZE) // 2, "stock")) * 2:
        irregular.check(device, "follow_parents", parent, np.zeros(SIZE, int), on=on)


def test_a_bad_index_raises_as_stock_does(irregular, device):
    index = PERMUTATION.copy()
    index[1000] = SIZE
    arguments = VALUES, index, np.zeros(SIZE)
    irregular.check(device, "scatter", *arguments, on="stock", raises=IndexError)


def test_sparse_rows_are_scaled_in_place(irregular, device):
    starts = np.sort(RANDOM.integers(0, SIZE, 1001)).astype(np.intc)
    irregular.check(device, "scale_rows", starts, VALUES[:1000], VALUES.copy())
    starts[500] = 0
    irregular.check(device, "scale_rows", starts, VALUES[:1000], VALUES.copy(), on="stock")


def test_a_condensed_triangle(irregular, device):
    irregular.check(device, "condensed_differences", VALUES[:301], np.zeros(301 * 150))


def test_an_array_beside_a_condensed_triangle_does_not_overlap_it(irregular, device):
    triangle, out = np.split(VALUES[: 301 * 150 + 300].copy(), [-300])
    with cyoffload.device(device, strict=True):
        irregular.offloaded.condensed_neighbours(triangle, out)
    assert np.array_equal(out, triangle[np.cumsum([0, *range(300, 1, -1)])])


def test_a_pointer_is_bounded_by_its_indexes(irregular, device):
    irregular.check(device, "gather_through_pointer", VALUES, PERMUTATION[:999], np.zeros(999))


@pytest.mark.parametrize("places", [(1, 9), (40_000, 40_001), (SIZE - 1,), ()])
def test_nothing_is_written_after_a_break(irregular, device, places):
    irregular.check(device, "copy_until_negative", negative_at(*places), np.ones(SIZE))


def test_a_break_in_the_first_iteration(irregular, device):
    irregular.check(device, "copy_until_negative", negative_at(0), np.ones(SIZE), on="stock")


@pytest.mark.parametrize("places", [(0, 9), (30_000, 45_000), ()])
def test_the_lowest_return_wins(irregular, device, places):
    irregular.check(device, "first_negative", negative_at(*places), on="cpu")


def test_a_loop_that_writes_nothing_still_raises(irregular, device):
    arguments = negative_at(45_000), np.arange(SIZE) - 30_000.0
    irregular.check(device, "divide_until_negative", *arguments, raises=ZeroDivisionError)


def test_a_handler_sees_the_variables_of_the_iteration_that_raised(irregular, device):
    irregular.check(device, "blame_a_row", np.arange(SIZE) - 30_000.0, np.ones(SIZE))


def test_whatever_the_scheduler_tries_gives_the_oracles_answer(irregular):
    for call in range(200):
        index = PERMUTATION if call % 3 else PERMUTATION // 2
        a = negative_at(RANDOM.integers(SIZE))
        results = []
        for module in (irregular.offloaded, irregular.oracle):
            scattered, copied = np.zeros(SIZE), np.zeros(SIZE)
            module.scatter(VALUES, index, scattered)
            results.append([module.copy_until_negative(a, copied), scattered, copied])
        oracle.assert_same(*results)


def test_writes_that_only_the_arguments_make_meet_are_not_left_to_openmp(irregular):
    x = np.arange(100_000.0)
    irregular.check("cpu", "store_at_wrapped_index", x, np.zeros(256), on="stock")
    one_row = np.lib.stride_tricks.as_strided(np.zeros(9, np.intc), (100_000, 9), (0, 4))
    with cyoffload.device("cpu"):
        irregular.offloaded.count_in_clamped_column(one_row)
    assert one_row[0].tolist() == [1] * 8 + [100_000 - 8]
