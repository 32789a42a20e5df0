"""Whole-slice expressions against NumPy, over random shapes, strides and overlaps."""

import sys
from pathlib import Path

import numpy as np
import oracle
import pytest
from layouts import Pool, layouts_for, random_shape, run_on

import cyoffload
from cyoffload import frontend

SOURCE = Path(__file__).with_name("expressions.pyx")


@pytest.fixture(scope="module")
def module():
    return oracle.load(oracle.compile_module(SOURCE, offload=True))


def check(device, pool, target, call, expected, ulps=0):
    """Every byte of the target's pool must be as NumPy leaves it."""
    want, twin = pool.twin(target)
    twin[...] = expected
    if device == "auto":
        call()
    else:
        run_on(device, call)
    oracle.assert_same(pool.items, want, ulps)


def blend(module, random, pool):
    shape = random_shape(random, 2)
    out, a, b = pool.view(shape, repeats=False, stretched=False), pool.view(shape), pool.view(shape)
    return out, lambda: module.blend(out, a, b, 0.3), 0.3 * a + (1 - 0.3) * b


def accumulate(module, random, pool):
    shape = random_shape(random, 3)
    out, b = pool.view(shape, repeats=False, stretched=False), pool.view(shape[2:])
    a = Pool(random, np.int16, False).view(shape[1:])
    return out, lambda: module.accumulate(out, a, b), out - a * b


def smooth(module, random, pool):
    shape = random_shape(random, 1)
    out, a = pool.view(shape, repeats=False, stretched=False), pool.view(shape, stretched=False)
    return (
        out[1:-1] if shape[0] > 2 else out,
        lambda: module.smooth(out, a),
        (0.5 * (a[2:] + a[:-2]) if shape[0] > 2 else out),
    )


def bits(module, random, pool):
    shape = random_shape(random, 1)
    out, b = pool.view(shape, repeats=False, stretched=False), pool.view(shape)
    a = Pool(random, np.uint8, False).view(shape)
    wide = a.astype(np.int32)
    otherwise = np.maximum(np.maximum(b % 7, wide), 2) - abs(b)
    expected = np.where((a > 100) & (b & 1 == 0), (wide << 3 ^ ~b) // 3, otherwise)
    return out, lambda: module.bits(out, a, b), expected


def decay(module, random, pool):
    shape = random_shape(random, 1)
    out, a = pool.view(shape, repeats=False, stretched=False), pool.view(shape)
    b = Pool(random, np.float32, False).view(shape)
    expected = out + np.minimum(a, 0.5) * np.exp(-np.sqrt((b * b).astype(float)))
    return out, lambda: module.decay(out, a, b), expected


def rotate(module, random, pool):
    shape = random_shape(random, 1)
    pool.items.imag = pool.items.real[::-1]
    out, z = pool.view(shape, repeats=False, stretched=False), pool.view(shape)
    return out, lambda: module.rotate(out, z, 2 - 0.5j), z * (2 - 0.5j) + z.real


def widen(module, random, pool):
    shape = random_shape(random, 1)
    out, a = pool.view(shape, repeats=False, stretched=False), Pool(random, "i4", False).view(shape)
    return out, lambda: module.widen(out, a), a


CASES = {
    blend: np.float64,
    accumulate: np.float32,
    smooth: np.float64,
    bits: np.int32,
    decay: np.float64,
    rotate: np.complex128,
    widen: np.float64,
}
each_case = pytest.mark.parametrize("case", CASES, ids=lambda case: case.__name__)


def try_layouts(module, case, device):
    for seed in range(layouts_for(device)):
        random = np.random.default_rng(seed)
        pool = Pool(random, CASES[case], crowded=seed % 2)
        check(device, pool, *case(module, random, pool), ulps=2 * (case is decay))


@each_case
def test_random_layouts(module, case, device):
    try_layouts(module, case, device)


@each_case
@pytest.mark.parametrize("pin", ["auto", "off"])
def test_random_layouts_in_the_modules_own_loop(module, case, pin):
    try_layouts(module, case, pin)


def test_a_transpose_of_the_target_is_read_first(module, random, device):
    a, column = random.random((67, 67)), random.random(67)
    expected = a + a.T * column[:, None]
    run_on(device, module.symmetrise, a, a, column)
    oracle.assert_same(a, expected)


def test_large_overlapping_views(module, random):
    a = random.random(300_001)
    expected = np.concatenate([a[:1], 0.5 * (a[2:] + a[:-2]), a[-1:]])
    module.smooth(a, a)
    oracle.assert_same(a, expected)


def test_a_target_that_repeats_an_element_is_updated_once(module):
    item = np.ones(1, np.float32)
    out = np.lib.stride_tricks.as_strided(item, (2, 3, 4), (0, 0, 0))
    module.accumulate(out, np.full((3, 4), 2, np.int16), np.full(4, 3, np.float32))
    assert item == -5


def test_a_helper_sees_the_target_as_it_was(module):
    a = np.arange(1.0, 6.0)
    module.relative(a, a)
    assert a.tolist() == [0, 1, 2, 3, 4]


def test_views_that_only_interleave_need_no_temporary(module, accelerator):
    """A temporary would keep the arrays from staying on the device."""
    both = np.ones(4000)
    _, launches = run_on(accelerator, module.exchange, both[::2], both[1::2])
    assert both.tolist() == [2, 3] * 2000
    assert launches[0].bytes_to_host == 0


def test_consecutive_statements_keep_their_data_on_the_device(module, random, accelerator):
    old, new = random.random((2, 5000))
    want_old, want_new = old.copy(), new.copy()
    for _ in range(30):
        want_new[1:-1] = 0.5 * (want_old[2:] + want_old[:-2])
        want_old[:] = want_new
    _, launches = run_on(accelerator, module.relax, old, new, 30)
    oracle.assert_same([old, new], [want_old, want_new])
    assert len(launches) == 60
    assert (
        sum(launch.bytes_to_device + launch.bytes_to_host for launch in launches) < 7 * old.nbytes
    )


@pytest.mark.parametrize("shape", [(3, 5), (4, 4), (0, 4)])
def test_shapes_that_do_not_match_raise_before_any_write(module, shape):
    out = np.zeros((3, 4))
    with pytest.raises(ValueError, match="cannot broadcast") as error:
        module.blend(out, np.ones((3, 4)), np.ones(shape), 0.5)
    assert str(error.value) == f"cannot broadcast the shape {shape} into (3, 4)"
    assert not out.any()


def test_a_target_is_never_stretched(module):
    with pytest.raises(ValueError, match=r"shape \(3,\) into \(1,\)"):
        module.widen(np.zeros(1), np.ones(3, np.int32))


@pytest.mark.parametrize("overlaps", [False, True])
def test_arithmetic_is_cythons(module, device, overlaps):
    a, b = np.array([-7, 7, 1, 5]), np.array([2, -2, 1, 9])
    out = a[::-1] if overlaps else np.zeros(4, int)
    run_on(device, module.divide, out, a, b)
    assert out.tolist() == [-4, -4, 1, 0]
    with cyoffload.device(device), pytest.raises(ZeroDivisionError):
        module.divide(out, a, b - 1)


def test_a_function_that_devices_lack_runs_in_the_module(module):
    text = np.array([ord(letter) for letter in "quiet"], np.int32)
    with cyoffload.trace() as trace:
        module.shout(text)
    assert "".join(map(chr, text)) == "QUIET"
    assert "toupper" in trace.launches[0].reason


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_fused_types(module, dtype):
    a = np.arange(50, dtype=dtype)
    run_on("cpu", module.double_in_place, a)
    oracle.assert_same(a, 2 * np.arange(50, dtype=dtype))


def test_inside_a_prange(module, random, device):
    a, row = random.random((30, 20)), random.random(20)
    expected = a * row + np.arange(30)[:, None]
    out = np.zeros_like(a)
    _, launches = run_on(device, module.scale_rows, out, a, row)
    oracle.assert_same(out, expected)
    assert len(launches) == 1


def test_without_the_runtime(module):
    script = f"""
import importlib.util, sys, numpy as np
sys.modules["cyoffload"] = None
spec = importlib.util.spec_from_file_location("expressions", {module.__file__!r})
module = importlib.util.module_from_spec(spec)
spec.loader.exec_module(module)
a = np.arange(300_000.0) ** 2
expected = 0.5 * (a[2:] + a[:-2])
module.smooth(a, a)
assert (a[1:-1] == expected).all()
"""
    oracle.run([sys.executable, "-c", script])


def explain(tmp_path, *lines):
    source = tmp_path / "mistake.pyx"
    head = "def f(double[:] a, const double[:] b, int[:] k, alpha, bint flag):\n"
    source.write_text(head + "".join(f"    {line}\n" for line in lines))
    return frontend.explain(source, language_level=3)


def test_mistakes_are_named(tmp_path):
    with pytest.raises(ValueError, match="cannot compile") as error:
        explain(tmp_path, "a[:] = alpha * (b + b)", "a[:] *= alpha", "b[:] = a * 2", "k[:] = b * 2")
    message = str(error.value)
    assert message.count("cannot use a Python object") == 2
    assert "const memoryview" in message
    assert "Cannot assign type 'double' to 'int'" in message


def test_what_stock_cython_accepts_keeps_its_meaning(tmp_path):
    regions = explain(tmp_path, "a[:] = alpha * b", "a[:] = a if flag else a[1:]", "a += alpha")
    assert [(region.line, region.kind) for region in regions] == [(2, "slice"), (3, "slice")]
    assert not any("mul" in region.ir or "select" in region.ir for region in regions)
