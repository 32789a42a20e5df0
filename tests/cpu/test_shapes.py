"""Each shape of loop against the oracle, at sizes around the edges of vectors, tiles and threads.

test_builds.py runs these again on each instruction set, under AddressSanitizer.
"""

from pathlib import Path

import numpy as np
import oracle
import pytest

import cyoffload

SOURCE = Path(__file__).with_name("shapes.pyx")
LENGTHS = [1, 2, 3, 4, 5, 7, 8, 9, 15, 16, 17, 31, 32, 33, 63, 64, 65, 127, 129, 100_003]
TABLES = [(1, 1), (1, 70), (3, 20_011), (70, 3), (9, 31), (33, 33), (65, 64), (131, 67), (700, 129)]
rng = np.random.default_rng(1)


@pytest.fixture(scope="module")
def pair():
    return oracle.build(SOURCE)


def normal(shape, dtype=float):
    return rng.normal(size=shape).astype(dtype)


def layouts(*shape):
    """Random arrays of that shape: in C and Fortran order, with gaps, reversed and misaligned."""
    yield normal(shape)
    if len(shape) > 1:
        yield np.asfortranarray(normal(shape))
    yield normal([2 * n for n in shape])[(slice(None, None, 2),) * len(shape)]
    yield normal(shape)[..., ::-1]
    misaligned = np.zeros(1, [("pad", np.uint8), ("values", float, shape)])["values"][0]
    misaligned[...] = normal(shape)
    yield misaligned


@pytest.mark.parametrize("n", LENGTHS)
def test_streams(pair, n):
    for x, y in zip(layouts(n), layouts(n), strict=True):
        pair.check("cpu", "axpy", 0.3, x, y)
        pair.check("cpu", "axpy", 0.3, x, x)
        pair.check("cpu", "exponentials", x, y, ulps=4)
    pair.check("cpu", "threshold", *rng.integers(256, size=(2, n), dtype=np.uint8))
    words = rng.integers(2**64, size=(2, n), dtype=np.uint64)
    pair.check("cpu", "differing_bits", *words, np.zeros(n, np.intc))
    pair.check("cpu", "every_third", normal(n + 1, "f"), normal(n + 1, "f"))


@pytest.mark.parametrize("n", LENGTHS)
def test_reductions_and_last_values(pair, n):
    pair.check("cpu", "reductions", rng.integers(-5, 5, n).astype(float))
    pair.check("cpu", "reductions", normal(n), rtol=1e-12)


@pytest.mark.parametrize("shape", [(100_003,), (61,), (301, 517), (5, 40_001)])
def test_a_float_sum_depends_only_on_trip_counts(pair, shape):
    function = pair.offloaded.reductions if len(shape) == 1 else pair.offloaded.table_sum
    values = normal(shape)
    results = set()
    for x in layouts(*shape):
        x[...] = values
        with cyoffload.device("cpu"):
            results.add(function(x))
    assert len(results) == 1


@pytest.mark.parametrize("n", [7, 40, 100_003])
@pytest.mark.parametrize("first", [ZeroDivisionError, IndexError])
def test_the_lowest_iteration_fails_and_earlier_ones_finish(pair, n, first):
    for at in {0, 1, n // 2, n - 2}:
        a, b = rng.integers(-9, 9, n, np.intc), rng.integers(1, 9, n, np.intc)
        index = rng.integers(-n, n, n)
        b[a == 0] = 0
        index[a == 0] = 10 * n
        pair.check("cpu", "quotients", a, b, index, np.zeros(n, np.intc))
        a[at : at + 2] = b[at : at + 2] = 1
        index[at : at + 2] = 0
        b[at + (first is IndexError)] = 0
        index[at + (first is ZeroDivisionError)] = n
        want, got = np.zeros((2, n), np.intc)
        with pytest.raises(first):
            pair.oracle.quotients(a, b, index, want)
        with pytest.raises(first), cyoffload.device("cpu", strict=True):
            pair.offloaded.quotients(a, b, index, got)
        np.testing.assert_array_equal(got[: at + 1], want[: at + 1])


@pytest.mark.parametrize(("rows", "columns"), TABLES)
def test_tables(pair, rows, columns):
    for a, out in zip(layouts(rows + 2, columns), layouts(rows + 2, columns), strict=True):
        pair.check("cpu", "stencil", a, out)
        pair.check("cpu", "stencil", a, normal(a.shape))
        pair.check("cpu", "table_sum", a, rtol=1e-12)
    pair.check("cpu", "transpose", normal((rows, columns)), normal((columns, rows)))
    x = normal((rows, columns), "f")
    pair.check("cpu", "normalise", x, np.zeros_like(x), np.zeros(rows, np.int64))
    pair.check("cpu", "shared_scratch", normal((rows, columns)), normal(columns), normal(rows))
    for channels in (3, 4, 6):
        rgb = rng.integers(256, size=(rows, columns, channels), dtype=np.uint8)
        pair.check("cpu", "grey", rgb, np.ones((rows, columns), np.uint8))


@pytest.mark.parametrize(("rows", "columns"), TABLES)
@pytest.mark.parametrize("depth", [0, 1, 19])
def test_all_pairs(pair, rows, columns, depth):
    for out in layouts(rows, columns):
        pair.check("cpu", "product", normal((rows, depth)), normal((depth, columns)), out)
    pair.check("cpu", "upper_distances", normal((rows, depth), "f"), normal((rows, rows), "f"))


@pytest.mark.parametrize("n", [*LENGTHS[:-1], 1001])
def test_inner_sums_keep_their_order(pair, n):
    for at in layouts(n, 2):
        pair.check("cpu", "forces", at, normal((n, 2)))
    pair.check("cpu", "later_sums", normal(n), normal(n))
    pair.check("cpu", "window_sums", normal(n + 5), 6, normal(n))
    starts = np.cumsum(rng.integers(0, 9, n + 1), dtype=np.intc)
    columns = rng.integers(0, 50, starts[-1], np.intc)
    pair.check("cpu", "sparse_rows", starts, columns, normal(50), normal(n))


@pytest.mark.parametrize("order", "CF")
def test_a_row_is_scaled_in_place_by_its_first_element(pair, order):
    table = np.asarray(normal((3, 40_001)), order=order)
    pair.check("cpu", "scale_rows", table, np.zeros_like(table))
    pair.check("cpu", "scale_rows", table, table)


def test_the_lowest_row_fails_when_threads_share_the_columns(pair):
    a, index = normal((64, 20_001)), np.zeros((64, 20_001), np.intp)
    index[9, 0] = a.shape[1]
    a[8, -1] = 0
    pair.check("cpu", "ratios", a, index, np.zeros_like(a), raises=ZeroDivisionError)


def test_an_error_inside_an_inner_loop(pair):
    at = normal((100, 2))
    at[70] = at[41]
    pair.check("cpu", "forces", at, normal((100, 2)), raises=ZeroDivisionError)


@pytest.mark.parametrize("n", LENGTHS)
def test_divergent_loops(pair, n):
    pair.check("cpu", "orbits", normal(n), 30, np.zeros(n, np.intc), np.zeros(n))
    pair.check("cpu", "own_tables", normal(n), 11, np.zeros(n))


@pytest.mark.parametrize("n", LENGTHS)
@pytest.mark.parametrize("bins", [1, 4, 1000])
def test_no_update_is_lost(pair, n, bins):
    pair.check("cpu", "walks", rng.integers(1, 2**63, n, np.uint64), 9, np.ones(bins, np.intc))
    weights = rng.integers(-9, 9, n).astype(float)
    for out in layouts(bins):
        out[...] = -0.0
        pair.check("cpu", "weighted_counts", rng.integers(0, bins, n), weights, out)


def test_a_value_does_not_depend_on_its_position(pair):
    out = np.zeros(77)
    with cyoffload.device("cpu", strict=True):
        pair.offloaded.exponentials(np.full(77, -0.7321), out)
    assert len(set(out)) == 1


def test_libm_decides_integers_as_the_host_does(pair):
    powers = 3.0 ** np.arange(1, 34)
    pair.check("cpu", "digits", powers, np.zeros(powers.size, np.intc))


@pytest.mark.parametrize("shape", TABLES)
def test_indexes_that_bend_at_the_edges(pair, shape):
    for a, out in zip(layouts(*shape), layouts(*shape), strict=True):
        for reach in (0, 2, 40):
            pair.check("cpu", "borders", a, reach, out)


@pytest.mark.parametrize("n", LENGTHS)
def test_a_ring_turns_by_any_amount(pair, n):
    for shift in (1, -1, n // 3, 5 * n + 2, -(2**62), 2**63 - 1 - n // 2):
        pair.check("cpu", "ring", normal(n), shift, normal(n))


@pytest.mark.parametrize("shape", TABLES)
def test_each_lane_has_its_own_scratch(pair, shape):
    for length in (0, 1, 13):
        pair.check("cpu", "warping", normal(shape), normal(length), normal(shape[0]))


@pytest.mark.parametrize("shape", [*TABLES, (5, 512), (5, 514)])
def test_the_leader_of_a_row_is_found_by_its_index(pair, shape):
    for x in layouts(*shape):
        x[:] = np.where(x > 2, np.nan, x.round(1))
        for first in (0, -1):
            pair.check("cpu", "leaders", x, first, np.zeros(len(x), np.intc))
        pair.check("cpu", "spans", x.astype(np.float32), np.zeros(len(x), np.int64))


def test_a_leader_outside_the_row_raises_only_if_it_is_looked_up(pair):
    x, out = np.zeros((3, 100)), np.zeros(3, np.intc)
    x[:, -1] = 1
    pair.check("cpu", "one_past_the_leader", x, out)
    pair.check("cpu", "leaders", x[:, :0], 7, out)
    pair.check("cpu", "leaders", x, 100, out, raises=IndexError)


def test_floats_beside_a_literal_fall_on_its_right_side(pair):
    near = np.float32([0.1, 0.7, -0.1, -0.7, 0.5, np.inf, np.nan])
    x = np.tile([np.nextafter(near, -np.inf), near, np.nextafter(near, np.inf)], 9).ravel()
    pair.check("cpu", "thresholds", x, np.zeros(len(x), np.intc))


@pytest.mark.parametrize("n", LENGTHS)
def test_stores_in_both_arms_keep_their_order_in_place(pair, n):
    x, y = normal(n), normal(n)
    for arguments in ((x, y, normal(n)), (x, x, y), (x, y, x), (x, y, y)):
        pair.check("cpu", "choices", *arguments)


@pytest.mark.parametrize("shape", TABLES)
def test_lanes_fold_integers_by_themselves(pair, shape):
    a = rng.integers(-(2**31), 2**31, shape, np.intc)
    pair.check("cpu", "row_folds", a, np.zeros((len(a), 3), np.intc))
