"""Grids, tiles, atomics and scratch give the oracle's results at sizes around their edges."""

from pathlib import Path

import numpy as np
import oracle
import pytest

from cyoffload import _runtime


@pytest.fixture(scope="module")
def shapes():
    return oracle.build(Path(__file__).with_name("shapes.pyx"))


def test_all_pairs_loops_are_tiled(shapes):
    sources = {
        region.function: _runtime.show_region(region.ir, "cuda") for region in shapes.regions
    }
    for function in ("distances", "product", "product_by_rows", "cosines", "pair_counts"):
        assert "stretch" in sources[function], function
    assert shapes.compile_for_cuda() == set(sources)


# One, two and four results for each thread along an axis.
@pytest.mark.parametrize("sizes", [(16, 17, 9), (33, 31, 16), (545, 511, 17), (1025, 1087, 33)])
def test_distances(shapes, device, random, sizes):
    rows, columns, depth = sizes
    x, y = random.random((rows, depth)), random.random((depth, columns)).T
    shapes.check(device, "distances", x, y, np.zeros((rows + 1, columns + 1))[1:, :-1])


def test_batched_product_into_fortran_order(shapes, device, random):
    a, b = random.random((3, 47, 35)), random.random((35, 65))
    shapes.check(device, "product", a, b, np.ones((3, 47, 65), order="F"))


def test_passes_over_a_row_are_fused_only_if_its_columns_are_independent(shapes, device, random):
    a, b = random.random((50, 35)), random.random((35, 65))
    shapes.check(device, "product_by_rows", a, b, np.ones((50, 65)))
    shapes.check(device, "smoothed_rows", a, np.ones_like(a), np.ones_like(a))


@pytest.mark.parametrize("rows", [17, 577])
def test_triangle(shapes, device, random, rows):
    shapes.check(device, "cosines", random.random((rows, 20)), np.zeros((rows, rows)))


@pytest.mark.parametrize("order", "CF")
def test_little_more_than_a_triangle_travels(shapes, accelerator, random, order):
    out = np.asarray(random.random((3001, 3001)), order=order)
    (launch,) = shapes.check(accelerator, "lower_products", random.random(3001), out)
    assert launch.bytes_to_host < 0.7 * out.nbytes


def test_failed_check_in_a_tile(shapes, device, random):
    x = random.random((70, 20))
    x[41] = 0
    shapes.check(device, "cosines", x, np.zeros((70, 70)), raises=ZeroDivisionError)


def test_tile_with_a_histogram_and_a_reduction(shapes, device, random):
    x = random.integers(0, 3, (99, 40), np.int32)
    shapes.check(device, "pair_counts", x, np.zeros(41, np.int64))
    shapes.check(device, "pair_counts", x, np.zeros(25, np.int64), raises=IndexError)


# A copy for each thread, one for each group, and none.
@pytest.mark.parametrize("bins", [3, 1001, 70001])
@pytest.mark.parametrize("dtype", [np.uint8, np.int32, np.float32, np.float64])
def test_histogram(shapes, device, random, bins, dtype):
    indexes = random.integers(-bins, bins, 30_011, np.int32)
    shapes.check(device, "histogram", indexes, np.ones(2 * bins, dtype)[::2])


def test_histogram_behind_a_pointer(shapes, device, random):
    bins = random.integers(0, 5, 30_011, np.uint8)
    shapes.check(device, "histogram_by_pointer", bins, np.zeros(5, np.int32))


def test_sums_keep_their_order_unless_iterations_share_them(shapes, device, random):
    x, rows = random.random((300, 40)), random.permutation(300).astype(np.intc)
    shapes.check(device, "row_sums", x, rows, random.random(300))
    shapes.check(device, "row_sums", x, rows // 9, random.random(300), rtol=1e-13)


def test_a_load_sees_the_store_before_it(shapes, device, random):
    a, b = random.integers(0, 200, (2, 999), np.uint8)
    shapes.check(
        device, "written_or_given", a, b, random.random(999, np.float32), np.zeros(999, np.intc)
    )


def test_misaligned_scratch_goes_back_to_the_cpu(shapes, accelerator, random):
    work = np.zeros((1, 9), [("flag", "u1"), ("value", "f8")])["value"]
    arguments = random.random((99, 9)), work, np.zeros(99)
    (launch,) = shapes.check(accelerator, "rows_by_thread", *arguments, on="cpu")
    assert f"{accelerator} handed iteration 0" in launch.reason
    shapes.check(accelerator, "rows_by_thread", arguments[0], np.zeros((1, 9)), arguments[2])


@pytest.mark.parametrize("order", "CF")
def test_more_loops_than_axes(shapes, device, random, order):
    a = np.asarray(random.random((5, 19, 18, 67)), order=order)
    shapes.check(device, "volume", a, np.zeros_like(a))


@pytest.mark.parametrize("columns", [5, 128, 129])
def test_scratch(shapes, device, random, columns):
    shapes.check(device, "reversed_rows", random.random((300, columns)), np.zeros((300, columns)))


def test_ties_between_extremes_go_as_in_order(shapes, device, random):
    x = random.integers(-3, 4, 50_001).astype(np.float32)
    x[::7] = np.nan
    shapes.check(device, "extremes", x)
    shapes.check(device, "extremes", np.copysign(np.zeros_like(x), x))


def test_variable_assigned_under_a_condition(shapes, device, random):
    a = random.random((90, 90))
    shapes.check(device, "diagonal_first", a, np.zeros(90), 90)
    shapes.check(device, "diagonal_first", a, np.zeros(90), 50, on="stock")
