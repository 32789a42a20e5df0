import itertools
import operator

import numpy as np
import pytest
from array_checks import THOROUGH, Integer, assert_matches, moves, runs_on

import cyoffload

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

WHOLE, REAL, INEXACT = "? i1 i2 i4 i8 u1 u2 u4 u8", "f8 f4", "c16 c8 f8 f4"
INTEGERS = WHOLE[2:]
NUMBERS, ALL = f"{INEXACT} {INTEGERS}", f"{INEXACT} {WHOLE}"

# The ufuncs that devices compute, their types, and how many last places may differ. Those before
# the bar are tried even when the tests are not thorough, on the first type.
UFUNCS = [
    (
        "maximum less not_equal | add minimum fmin fmax less_equal greater greater_equal equal",
        ALL,
        0,
    ),
    ("isinf | isnan isfinite logical_and logical_or logical_xor logical_not", ALL, 0),
    ("| subtract negative positive conjugate", NUMBERS, 0),
    ("| multiply square absolute", f"{REAL} {INTEGERS}", 0),
    ("divide exp | multiply square absolute", "c16 c8", 8),
    ("floor_divide remainder | fmod sign", f"{REAL} {INTEGERS}", 0),
    ("floor_divide right_shift | left_shift bitwise_count", INTEGERS, 0),
    ("| bitwise_and bitwise_or bitwise_xor invert", WHOLE, 0),
    ("| divide reciprocal sqrt fabs floor ceil trunc rint copysign nextafter signbit", REAL, 0),
    ("| heaviside deg2rad rad2deg radians degrees", REAL, 0),
    ("arctan2 logaddexp | exp exp2 expm1 log log2 log10 log1p power cbrt hypot", REAL, 8),
    ("| sin cos tan arcsin arccos arctan sinh cosh tanh arcsinh arccosh arctanh", REAL, 8),
]


def ufunc_cases():
    for names, types, ulps in UFUNCS:
        sample, rest = (part.split() for part in names.split("|"))
        chosen = (sample + rest, types.split()) if THOROUGH else (sample, types.split()[:1])
        yield from itertools.product(*chosen, [ulps])


def awkward_values(dtype):
    if dtype.kind == "b":
        return np.array([False, True])
    if dtype.kind in "iu":
        ends = np.array([np.iinfo(dtype).min, np.iinfo(dtype).max], dtype)
        return np.append(ends, np.array([0, 1, -1, 2, 7, -7, 8, 33, 64, 100]).astype(dtype))
    if dtype.kind == "f":
        return np.array(
            [0, -0.0, 1, -1, 0.3, 2.5, -7, 20, 1e-20, 1e20, np.inf, -np.inf, np.nan], dtype
        )
    parts = itertools.product([0, 0.3, -7, np.inf, np.nan], [0, 2.5, -1])
    return np.array(list(itertools.starmap(complex, parts)), dtype)


def unsigned_zeros(values):
    return np.where(values == 0, 0, values).astype(values.dtype)


@pytest.mark.parametrize(("name", "dtype", "ulps"), list(ufunc_cases()))
def test_ufuncs_give_numpys_answers(accelerator, name, dtype, ulps):
    ufunc, values = getattr(np, name), awkward_values(np.dtype(dtype))
    inputs = [each.ravel() for each in np.meshgrid(values, values)][: ufunc.nin]
    with runs_on(accelerator):
        got = ufunc(*(cyoffload.asarray(each, accelerator) for each in inputs))
    want = ufunc(*inputs)
    if "min" in name or "max" in name:  # Which zero NumPy picks depends on the processor.
        got, want = cyoffload.asarray(unsigned_zeros(np.asarray(got))), unsigned_zeros(want)
    assert_matches(got, want, ulps)


def test_every_operator_calls_its_ufunc():
    x, y = np.array([7, 3, 2]), np.array([2, 3, 5])
    a, b = cyoffload.asarray(x), cyoffload.asarray(y)
    in_place = "add sub mul floordiv mod pow and or xor lshift rshift"
    for name in f"{in_place} truediv lt le eq ne gt ge matmul".split():
        function = getattr(operator, f"__{name}__")
        for left, right in (a, b), (a, y), (x, b), (list(x), b):
            assert_matches(function(left, right), function(x, y))
    for name in in_place.split():
        function, target = getattr(operator, f"__i{name}__"), a.copy()
        assert function(target, b) is target
        assert_matches(target, function(x.copy(), y))
    for function in operator.neg, operator.pos, operator.abs, operator.invert:
        assert_matches(function(a), function(x))
    for got, want in zip(divmod(9, a) + np.divmod(a, 2), divmod(9, x) + divmod(x, 2), strict=True):
        assert_matches(got, want)


@pytest.mark.parametrize(
    ("dtype", "formula"),
    [
        ("f4", lambda a: a * 0.1),
        ("f4", lambda a: a * np.float64(0.1)),
        ("f4", lambda a: a**2),
        ("i1", lambda a: 100 - a),
        ("i1", lambda a: a / 3),
        ("i4", lambda a: a**5),
        ("u8", lambda a: a + (2**64 - 1)),
        ("u8", lambda a: a > np.int64(-1)),
        ("?", lambda a: a + True),
        ("f4", lambda a: 2j + a),
        ("f8", lambda a: a.T - np.arange(20, dtype="i2")),
        ("f8", lambda a: np.where(a > 9, a, 0)),
        ("f8", lambda a: a.astype("i2")),
        ("f8", lambda a: a[0, 0, ...] + 1),
    ],
)
def test_types_scalars_and_broadcasting(device, dtype, formula):
    data = (np.arange(20 * 24).reshape(20, 24) % 23).astype(dtype)
    with cyoffload.trace() as trace:
        got = formula(cyoffload.asarray(data, device))
    assert {"cpu", *(launch.device for launch in trace.launches)} == {"cpu", device}
    assert_matches(got, formula(data))
    if got.ndim:
        assert (got.device, got.strides) == (device, formula(data).strides)


def test_any_integer_is_a_scalar(device):
    a = cyoffload.asarray(np.arange(40, dtype="i1"), device)
    assert_matches(Integer(100) - a, 100 - np.arange(40, dtype="i1"))


def test_outputs_may_overlap_inputs(device):
    data = np.arange(40.0)
    a = cyoffload.asarray(data, device)
    with runs_on(device):
        a[1:] += a[:-1]
        assert np.add(a, a, out=a) is a
    data[1:] += data[:-1]
    assert_matches(a, 2 * data)


def test_mistakes_are_numpys(device):
    a = cyoffload.asarray(np.arange(40, dtype="i1"), device)
    for mistake, error in [
        (lambda: a + a[1:], ValueError),
        (lambda: np.add(a[None], 1, out=a), ValueError),
        (lambda: a + 300, OverflowError),
        (lambda: a**-1, ValueError),
        (lambda: operator.iadd(a, 0.5), TypeError),
        (lambda: a + "x", TypeError),
        (lambda: a[:0].max(), ValueError),
    ]:
        with pytest.raises(error):
            mistake()
    assert_matches(a, np.arange(40, dtype="i1"))
    assert_matches(a < 300, np.ones(40, bool))


REDUCTIONS = [
    ("sum", "f8", None),
    ("sum", "i1", 0),
    ("mean", "i4", (0, 2)),
    ("mean", "c8", -1),
    ("min", "f4", 1),
    ("any", "f4", ()),
]
if THOROUGH:
    REDUCTIONS = itertools.product(
        ["sum", "mean", "min", "max", "all", "any"],
        ["?", "i1", "u4", "f4", "f8", "c16"],
        [None, 0, 1, 2, (0, 2), (1, 2), ()],
    )


@pytest.mark.parametrize(("name", "dtype", "axis"), list(REDUCTIONS))
def test_reductions(device, random, name, dtype, axis):
    data = random.integers(0, 100, (20, 33, 131)).astype(dtype)
    if name in ("min", "max") and data.dtype.kind == "f":
        data[3, 4, 5] = np.nan
    a = cyoffload.asarray(data, device)
    for keepdims in False, True:
        with runs_on(device), moves(a, 0, 0):
            got = getattr(np, name)(a, axis=axis, keepdims=keepdims)
        assert_matches(got, getattr(np, name)(data, axis=axis, keepdims=keepdims), ulps=2)


@pytest.mark.parametrize(("name", "dtype"), [("max", "f4"), ("min", "i1"), ("mean", "f4")])
def test_short_reductions_take_one_launch(accelerator, name, dtype):
    data = np.arange(-100, 101).astype(dtype)
    if name == "max":
        data[50] = np.nan
    with runs_on(accelerator) as trace:
        got = getattr(cyoffload.asarray(data, accelerator)[:9:-1], name)()
    assert_matches(got, getattr(data[:9:-1], name)())
    assert len(trace.launches) == 1


def test_a_long_sum_of_floats_is_accurate(accelerator):
    a = cyoffload.asarray(np.full(3_000_017, 0.1, "f4"), accelerator)
    with runs_on(accelerator):
        assert a.sum() == pytest.approx(300_001.7, rel=2e-6)
        assert np.allclose(a[17:].reshape(-1, 100).sum(1), 10)


def test_the_rest_of_numpy_works_through_the_host(device, random):
    data = random.random((20, 24))
    a = cyoffload.asarray(data, device)
    assert_matches(np.add.accumulate(a), np.add.accumulate(data))
    assert_matches(np.add(a, 1, dtype="f4"), np.add(data, 1, dtype="f4"))
    assert_matches(a.sum(0, where=a > 0.5), data.sum(0, where=data > 0.5))
    assert (a.std(), np.linalg.norm(a)) == (data.std(), np.linalg.norm(data))
    assert np.array_equal(np.concatenate([a, a]), np.concatenate([data, data]))
    for each in a, data:
        assert np.cumsum(each, axis=0, out=each) is each
        np.add.at(each, ([0, 0], [1, 1]), 1)
        np.fill_diagonal(each, -1)
        np.copyto(each[1], each[2])
    on_host = np.zeros((20, 24))
    on_host += a
    assert np.array_equal(on_host, data)
    assert isinstance(a + np.ma.masked_less(data, 0), np.ma.MaskedArray)


def test_a_strict_pin_tells_what_only_numpy_computes(accelerator):
    a = cyoffload.zeros(40, "f2", accelerator)
    with (
        pytest.raises(cyoffload.OffloadError, match="only NumPy computes `add`"),
        cyoffload.device(accelerator, strict=True),
        runs_on("cpu"),
    ):
        a += 1
    assert_matches(a, np.ones(40, "f2"))
