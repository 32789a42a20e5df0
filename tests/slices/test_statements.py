"""Stock Cython's own slice statements give its results, on every device."""

import numpy as np
import oracle
import pytest
from layouts import Pool, layouts_for, random_shape, run_on

import cyoffload


@pytest.mark.parametrize(
    ("function", "dtype", "ranks"),
    [
        ("copy_1", np.float64, (1, 1)),
        ("copy_2", np.int16, (2, 2)),
        ("copy_3", np.complex128, (3, 2)),
        ("fill_3", np.float32, (3, 0)),
    ],
)
def test_random_layouts(pair, device, function, dtype, ranks):
    for seed in range(layouts_for(device)):
        random = np.random.default_rng(seed)
        pool, shape = Pool(random, dtype, crowded=seed % 2), random_shape(random, ranks[0])
        out = pool.view(shape, repeats=False, stretched=False)
        source = pool.view(shape[-ranks[1] :]) if ranks[1] else seed / 4
        want, twin = pool.twin(out)
        twin[...] = source
        run_on(device, getattr(pair.offloaded, function), out, source)
        oracle.assert_same(pool.items, want)


@pytest.mark.parametrize("shape", [(90, 70), (1031, 517), (3, 200_001), (200_001, 3)])
@pytest.mark.parametrize("overlaps", [False, True])
def test_unpinned_transposing_copies(pair, random, shape, overlaps):
    a = random.integers(-999, 999, shape, np.int16)
    out, expected = (a if overlaps else a * 0).reshape(shape[::-1]), a.T.copy()
    pair.offloaded.copy_2(out, a.T)
    oracle.assert_same(out, expected)


def test_items_of_an_odd_size(pair, random, device):
    pixel = [("red", "u1"), ("green", "u1"), ("blue", "u1")]
    out, a = random.integers(256, size=(2, 40, 120), dtype=np.uint8).view(pixel)
    pair.check(device, "copy_pixels", out[::-1, :30], a[:30].T)


def test_a_column_is_filled(pair, device):
    pair.check(device, "fill_column", np.zeros((50, 3), complex), 1 - 2j)


def test_new_copies(pair, random, device):
    a = random.random((60, 90))[::-1, ::2]
    assert len(pair.check(device, "new_copies", a)) == 2
    in_c_order, in_fortran_order = pair.offloaded.new_copies(a)
    assert in_c_order.flags.c_contiguous
    assert in_fortran_order.flags.f_contiguous


def test_a_target_that_repeats_an_element_gets_cythons_order(pair):
    out = np.lib.stride_tricks.as_strided(np.zeros(50), (50,), (0,))[::-1]
    with cyoffload.device("cpu"):
        pair.offloaded.copy_1(out, np.arange(50.0))
    assert out[0] == 49


def test_extents_that_differ_raise_cythons_error(pair):
    with cyoffload.device("cpu"), pytest.raises(ValueError, match=r"differing extents.*4 and 5"):
        pair.offloaded.copy_1(np.zeros(4), np.zeros(5))


def test_pinned_off(pair):
    pair.check("off", "copy_1", np.zeros(9), np.arange(9.0), on="stock")
    pair.check("off", "new_copies", np.eye(3), on="stock")


def test_explain(pair):
    slices = [region for region in pair.regions if region.kind == "slice"]
    assert len(slices) == 9
    assert [(r.function, r.reason.split("\n")[0]) for r in slices if not r.devices] == [
        ("copy_objects", "copies Python objects.")
    ]
