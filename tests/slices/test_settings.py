"""Slice expressions in methods, generators, helpers and loops."""

import numpy as np
import pytest
from layouts import run_on

each_pin = pytest.mark.parametrize("pin", ["cpu", "off"])


@each_pin
def test_attributes_and_methods(cimporting, pin):
    values = np.arange(6.0).reshape(2, 3)
    run_on(pin, cimporting.Field(values).amplify, 1)
    assert values.tolist() == [[0, 1, 2], [2, 5, 8]]


@each_pin
def test_a_finally_clause_in_a_generator(cimporting, pin):
    a = np.full(3, 8.0)
    halvings = cimporting.halvings(a, 9)
    assert run_on(pin, lambda: [next(halvings), next(halvings), halvings.close()])[0] == [
        8,
        4,
        None,
    ]
    assert a.tolist() == [2, 2, 2]


@each_pin
def test_a_reduction_inside_an_expression_comes_first(cimporting, pin):
    a = np.array([3.0, 4.0])
    run_on(pin, cimporting.normalise, a)
    assert a.tolist() == [9 / 25, 16 / 25]


@each_pin
@pytest.mark.parametrize("flag", [True, False])
def test_comparisons(cimporting, pin, flag):
    k, out = np.arange(-1, 40, 2), np.zeros(21, np.uint8)
    run_on(pin, cimporting.select, out, k, flag)
    np.testing.assert_array_equal(out, (k > 0) & (k < 10) if flag else k > 21)


def test_a_type_that_devices_lack(cimporting):
    a, out = np.arange(5, dtype=np.longdouble), np.zeros(5, np.longdouble)
    cimporting.extended(out, a)
    np.testing.assert_array_equal(out, -a / 3)


@each_pin
def test_reductions_inside_a_prange(cimporting, pin):
    a, out = np.arange(12.0).reshape(4, 3), np.zeros(4)
    assert len(run_on(pin, cimporting.row_norms, out, a)[1]) == 1
    np.testing.assert_array_equal(out, (a * a).sum(1) + a.max(1))


def test_stock_statements(cimporting):
    copy, launches = run_on("cpu", cimporting.clear, np.ones(3))
    assert (list(copy), len(launches)) == ([0, 0, 0], 2)
