"""Numbers, control flow and checks give the oracle's results on every device."""

import itertools
import sys
from pathlib import Path

import numpy as np
import oracle
import pytest

import cyoffload

SPECIAL = [0.0, -0.0, 1.0, -2.5, 0.1, 1e-40, 3e38, 1e300, np.inf, -np.inf, np.nan]


@pytest.fixture(scope="module")
def scalars():
    return oracle.build(Path(__file__).with_name("scalars.pyx"))


def any_integers(random, dtype, count):
    limits = np.iinfo(dtype)
    values = random.integers(limits.min, limits.max, count, dtype, endpoint=True)
    values[::3] = random.integers(0, 9, values[::3].size)
    return random.permutation(values)


def test_views_of_any_stride(scalars, device, random):
    a = random.random((20, 9, 12))[::-2, 1:, ::3]
    a.flags.writeable = False
    b, out = np.asfortranarray(random.random((10, 8))), np.zeros((10, 8), np.float32)
    (launch,) = scalars.check(device, "strided", a, b, out, 0.3)
    assert (launch.function, launch.iterations, launch.thread_cap) == ("strided", 10, 1)


def test_integers_promote_and_wrap_as_in_c(scalars, device, random):
    a, b, c = (any_integers(random, dtype, 999) for dtype in (np.int8, np.uint32, np.int64))
    scalars.check(device, "integers", a, b, c, np.zeros((999, 10), np.int64))


def test_floats_are_exact(scalars, device, random):
    pairs = [*itertools.product(SPECIAL, SPECIAL), *random.normal(0, 50, (300, 2))]
    x, y = np.array(pairs).T
    with np.errstate(over="ignore"):
        x = x.astype(np.float32)
    scalars.check(device, "floats", x, y.copy(), np.zeros((len(pairs), 10)))


def test_libm(scalars, device, random):
    x = np.array([*SPECIAL, *random.uniform(0.01, 30, 200)])
    scalars.check(device, "libm", x, np.zeros((x.size, 4)), ulps=16 if "opencl" in device else 4)


def test_power_of_floats_goes_through_complex_numbers(scalars, device, random):
    x = np.array([0, 1, *random.uniform(0.1, 9, 99)])
    scalars.check(device, "real_power", x, 1.5, np.zeros(x.size), ulps=16)
    scalars.check(device, "real_power", x - 1, 1.5, np.zeros(x.size), raises=TypeError)


def test_inner_loops(scalars, device):
    scalars.check(device, "inner_loops", np.arange(40, dtype=np.intc), np.zeros((40, 10), np.int64))


@pytest.mark.parametrize("limits", [(0, 50, 1), (3, 50, 7), (49, 2, -3), (7, 8, 1)])
def test_last_values_and_else(scalars, device, limits):
    scalars.check(device, "bounds", *limits, np.zeros(50, np.int64))


def test_an_empty_range_leaves_variables_alone(scalars, device):
    with cyoffload.device(device):
        assert scalars.offloaded.bounds(5, 5, 1, None) == scalars.oracle.bounds(5, 5, 1, None)


def test_reductions(scalars, device, random):
    whole_numbers = random.integers(-99, 99, 10_001).astype(float)
    scalars.check(device, "reductions", any_integers(random, np.int64, 10_001), whole_numbers)


@pytest.mark.parametrize(("wanted", "returns"), [(600, False), (600, True), (-1, False)])
def test_the_lowest_break_or_return_wins(scalars, device, wanted, returns):
    a = np.arange(5000, dtype=np.intc) % 1000
    scalars.check(device, "search", a, wanted, returns, np.zeros_like(a))


@pytest.mark.parametrize(("row", "column"), [(None, None), (5, 0), (0, -8), (-6, 7)])
def test_bounds_and_wraparound(scalars, device, random, row, column):
    rows, columns = (random.integers(-n, n, 300, np.intc) for n in (5, 7))
    if row is not None:
        rows[100], columns[100], rows[200] = row, column, 2**30
    arguments = random.random((5, 7)), rows, columns, np.zeros(300)
    scalars.check(device, "gather", *arguments, raises=None if row is None else IndexError)


def test_iterations_before_an_error_are_complete(scalars, device):
    rows, out = np.zeros(3000, np.intc), np.zeros(3000)
    rows[2000] = 1
    with cyoffload.device(device, strict=True), pytest.raises(IndexError):
        scalars.offloaded.gather(np.ones((1, 1)), rows, rows * 0, out)
    assert (out[:2000] == 2).all()


@pytest.mark.parametrize(
    ("a", "b", "x", "error"),
    [
        (7, -2, 3, None),
        (7, 0, 3, ZeroDivisionError),
        (7, 2, 0, ZeroDivisionError),
        (-(2**63), -1, 3, OverflowError),
    ],
)
def test_division_checks(scalars, device, a, b, x, error):
    arguments = np.array([1, a, 1]), np.array([1, b, 1]), np.array([1.0, x, 1]), np.zeros(3)
    scalars.check(device, "divide", *arguments, raises=error)


@pytest.mark.parametrize(
    ("at", "error"), [(3, None), (13, ValueError), (14, AssertionError), (20, IndexError)]
)
def test_helpers_and_their_exceptions(scalars, device, random, at, error):
    indexes = np.array([1, 2, at, 4], np.intc)
    scalars.check(device, "helpers", random.normal(size=20), indexes, np.zeros(4), raises=error)


def test_a_noexcept_helper_prints_its_error(scalars, device, monkeypatch):
    seen = []
    monkeypatch.setattr(
        sys, "unraisablehook", lambda it: seen.append((repr(it.exc_value), it.object))
    )
    scalars.check(device, "helpers", np.ones(9), np.array([1, 0, 2], np.intc), np.zeros(3))
    from_oracle, from_launch = seen
    assert from_launch == from_oracle


@pytest.mark.parametrize("weights", [None, np.arange(9.0)])
def test_a_view_may_be_none(scalars, device, weights):
    scalars.check(device, "optional", np.ones(9), weights, np.zeros(9))


def test_a_handler_sees_the_index_that_failed(scalars):
    scalars.check("cpu", "caught", np.ones(13), np.zeros(20))


@pytest.mark.parametrize(
    ("x", "bound", "error"), [(None, True, TypeError), (np.ones(20), False, UnboundLocalError)]
)
def test_none_and_unbound_views_raise(scalars, device, x, bound, error):
    scalars.check(device, "weighted", x, np.zeros(20), bound, raises=error)


def test_names_stay_text(scalars, device):
    scalars.check(device, "kernel", np.ones(9), 4)


def test_off_runs_the_original_loop(scalars):
    scalars.check("off", "bounds", 3, 50, 7, np.zeros(50, np.int64), on="stock")


def test_kernels_compile_for_cuda(scalars):
    assert scalars.compile_for_cuda() == {region.function for region in scalars.regions}
