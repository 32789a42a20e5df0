"""Loops that a wrong verdict would spoil. Some may run anywhere, and some only in order."""

from pathlib import Path

import numpy as np
import oracle
import pytest

COUNT = 100_003
THERE, IN_ORDER = None, "stock"

random = np.random.default_rng(10)
digits = random.integers(0, 10, COUNT).astype(float)
stops_late = np.where(np.arange(COUNT) == 70_001, -1, digits)
shuffled = random.permutation(COUNT)
repeating = random.integers(0, COUNT, COUNT)
table = random.normal(size=(COUNT // 8, 8))
zeros = np.array([0.0, -0.0, np.nan, 1, -1])
narrow_face = np.ones((1, 9, COUNT), "f"), digits.astype("f")
shared, shared_index = digits.copy(), shuffled.copy()


def ones(*shape, dtype=float):
    return np.ones(shape or COUNT, dtype)


CASES = [
    ("scatter_until", IN_ORDER, shuffled, stops_late, ones()),
    ("rows_until", THERE, 2 * np.arange(COUNT + 1), ones(2 * COUNT), stops_late),
    ("scratch_until", THERE, stops_late, ones(4), ones()),
    ("scratch_after_leaving", THERE, stops_late, ones(4), ones()),
    ("best_until", THERE, stops_late),
    ("row_of_first_negative", "cpu", stops_late[69_000:-3].reshape(-1, 100).copy()),
    (
        "promoted_extremes",
        THERE,
        shuffled.astype("u1"),
        repeating.astype("i4"),
        table.ravel().astype("f"),
    ),
    ("truncated_extreme", IN_ORDER, shuffled),
    ("shortest_paths", "cpu", random.normal(1, 1, (300, 300))),
    ("shortest_paths", "cpu", random.normal(1, 1, (300, 300)).T[::-1]),
    ("around_the_pivot_row", THERE, table, 700),
    ("two_pivots", IN_ORDER, table),
    ("narrowed_around", THERE, digits.astype("f") / 7, ones(COUNT + 1, dtype="f") / 3),
    ("mark_while_summing", THERE, repeating.astype("i4")[:300] % 4, ones(300, 4)),
    ("scale_rows", THERE, 8 * np.arange(len(table) + 1), table.ravel().astype("f")),
    ("greatest_negative", THERE, 1 + repeating[:37].astype("u2") % 9, ones(33, dtype="i4")),
    ("added_twice", THERE, digits.astype("f") / 7, ones(COUNT + 1, dtype="f") / 3),
    ("added_in_rounds", THERE, 1 + digits.astype("f") / 7, shuffled, ones(dtype="f") / 3),
    ("added_while_stepping", THERE, 1 + digits.astype("f") / 7, ones(dtype="f") / 3),
    ("mark", THERE, repeating, 2 * ones(dtype="u1")),
    ("mark_neighbours", THERE, digits, 2 * ones(COUNT + 2, dtype="i4")),
    ("clear_overlapping", THERE, ones(2 * COUNT + 5, dtype="i4"), COUNT),
    ("sum_one_row_back", THERE, table, random.normal(size=len(table))),
    ("shift_around", THERE, digits, ones()),
    ("shift_around", IN_ORDER, digits, ones(COUNT - 1)),
    ("through_two_names", IN_ORDER, shared, shared[:], shuffled),
    ("index_rewritten", IN_ORDER, shared_index, shared_index[:]),
    ("narrow_index", IN_ORDER, digits, ones(256)),
    ("past_the_row", IN_ORDER, ones(COUNT + 1, 2), repeating % 3),
    ("bytes_of_items", IN_ORDER, ones()),
    ("scratch_by_data", IN_ORDER, digits, repeating, ones(4), ones()),
    ("scratch_of_falling_length", IN_ORDER, digits, ones(2, 4), ones()),
    ("sum_then_total", IN_ORDER, digits, shared[:1], shared[:1], ones()),
    ("saturating_count", IN_ORDER, repeating % 2),
    ("truncating_sum", IN_ORDER, digits, ones(4, dtype="i8")),
    ("last_but_reset", IN_ORDER, np.arange(COUNT, 0.0, -1)),
    ("unsigned_countdown", THERE, table, ones(len(table))),
    ("clamp_at_zero", THERE, zeros, zeros.astype("f"), ones(len(zeros), 3)),
    ("up_to_the_lesser", THERE, *narrow_face, 9, 70_000, 70_012, COUNT, 0, 0, 1, 0.5),
]


@pytest.fixture(scope="module")
def suspects():
    return oracle.build(Path(__file__).with_name("suspects.pyx"))


@pytest.mark.parametrize("case", CASES, ids=[case[0] for case in CASES])
def test_suspect(suspects, device, case):
    function, place, *arguments = case
    suspects.check(device, function, *arguments, on=place)


def test_an_inspector_keeps_the_checks_of_what_it_reads(suspects, device):
    short = np.full(40, 2**40)[:31]
    short[:] = 0
    arguments = shuffled, short, table, ones()
    suspects.check(device, "scatter_after_skipping", *arguments, on=IN_ORDER, raises=IndexError)
