"""`cyoffload.sum(a * b)` and its kind are one loop, with no temporary."""

import numpy as np
import oracle
import pytest
from layouts import Pool, layouts_for, random_shape, run_on


def try_layouts(cimporting, pin):
    for seed in range(layouts_for(pin)):
        random = np.random.default_rng(seed)
        pool, shape = Pool(random, np.float32, crowded=True), random_shape(random, 2)
        a, b = pool.view(shape), pool.view(shape)
        total, launches = run_on(pin, cimporting.inner, a, b)
        assert total == pytest.approx((a * b).sum(dtype=float), rel=1e-7)
        assert len(launches) == 1


def test_random_layouts(cimporting, device):
    try_layouts(cimporting, device)


def test_random_layouts_in_the_modules_own_loop(cimporting):
    try_layouts(cimporting, "off")


def check_extremes(cimporting, random, pin):
    a, b = random.random((2, 3001))
    steps = random.integers(-30_000, 30_000, 3001, np.int16)
    assert run_on(pin, cimporting.count_above, a, 0.25)[0] == (a > 0.25).sum()
    assert run_on(pin, cimporting.least, steps)[0] == np.diff(steps.astype(int)).min()
    assert run_on(pin, cimporting.widest_gap, a, b)[0] == abs(a - b).max()
    a[77] = np.nan
    assert np.isnan(run_on(pin, cimporting.widest_gap, a, b)[0])


def test_counts_and_extremes(cimporting, random, device):
    check_extremes(cimporting, random, device)


def test_counts_and_extremes_in_the_modules_own_loop(cimporting, random):
    check_extremes(cimporting, random, "off")


def test_mistakes(cimporting):
    with pytest.raises(ValueError, match=r"shapes \(3,\) and \(4,\) cannot be broadcast together"):
        cimporting.widest_gap(np.ones(3), np.ones(4))
    with pytest.raises(ValueError, match=r"cyoffload\.max: the view is empty"):
        cimporting.widest_gap(np.ones(0), np.ones(1))


def test_data_stays_on_the_device_through_a_reduction(cimporting, random, accelerator):
    x, y = random.random((2, 4000))
    expected = x.copy()
    for _ in range(6):
        grown = expected * expected + 1
        expected = grown / (grown * grown).sum()
    _, launches = run_on(accelerator, cimporting.power, x, y, 6)
    oracle.assert_same(x, expected, rtol=1e-13)
    assert sum(launch.bytes_to_device for launch in launches) == x.nbytes
