"""`cyoffload.sum(a * b)` and its kind are one loop, with no temporary."""

from pathlib import Path

import numpy as np
import oracle
import pytest
from layouts import Pool, random_shape, run_on


@pytest.fixture(scope="module")
def module():
    return oracle.load(
        oracle.compile_module(Path(__file__).with_name("reductions.pyx"), offload=True)
    )


def try_layouts(module, pin, count):
    for seed in range(count):
        random = np.random.default_rng(seed)
        pool, shape = Pool(random, np.float32, crowded=True), random_shape(random, 2)
        a, b = pool.view(shape), pool.view(shape)
        total, launches = run_on(pin, module.inner, a, b)
        assert total == pytest.approx((a * b).sum(dtype=float), rel=1e-7)
        assert len(launches) == 1


def test_random_layouts(module, device):
    try_layouts(module, device, 150 if device == "cpu" else 2)


def test_random_layouts_in_the_modules_own_loop(module):
    try_layouts(module, "off", 150)


def check_extremes(module, random, pin):
    a, b = random.random((2, 3001))
    steps = random.integers(-30_000, 30_000, 3001, np.int16)
    assert run_on(pin, module.count_above, a, 0.25)[0] == (a > 0.25).sum()
    assert run_on(pin, module.least, steps)[0] == np.diff(steps.astype(int)).min()
    assert run_on(pin, module.widest_gap, a, b)[0] == abs(a - b).max()
    a[77] = np.nan
    assert np.isnan(run_on(pin, module.widest_gap, a, b)[0])


def test_counts_and_extremes(module, random, device):
    check_extremes(module, random, device)


def test_counts_and_extremes_in_the_modules_own_loop(module, random):
    check_extremes(module, random, "off")


def test_mistakes(module):
    with pytest.raises(ValueError, match=r"shapes \(3,\) and \(4,\) cannot be broadcast together"):
        module.widest_gap(np.ones(3), np.ones(4))
    with pytest.raises(ValueError, match=r"cyoffload\.max: the view is empty"):
        module.widest_gap(np.ones(0), np.ones(1))


def test_data_stays_on_the_device_through_a_reduction(module, random, accelerator):
    x, y = random.random((2, 4000))
    expected = x.copy()
    for _ in range(6):
        grown = expected * expected + 1
        expected = grown / (grown * grown).sum()
    _, launches = run_on(accelerator, module.power, x, y, 6)
    oracle.assert_same(x, expected, rtol=1e-13)
    assert sum(launch.bytes_to_device for launch in launches) == x.nbytes
