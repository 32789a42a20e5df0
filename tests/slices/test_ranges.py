"""With `range_loops=True`, plain loops give the oracle's results bit for bit."""

import numpy as np
import oracle
import pytest

import cyoffload
from benchmarks.slices.serial import SIDES, arguments
from cyoffload import frontend

DEPENDENT = ("seidel_2d", "trisolv")


@pytest.mark.parametrize("name", [name for name in SIDES if name not in DEPENDENT])
def test_independent_kernels(pair, device, name):
    pair.check(device, name, *arguments(name, 2 if name == "lu" and device != "cpu" else 37))


@pytest.mark.parametrize("name", SIDES)
def test_kernels_with_no_pin(pair, name):
    expected, actual = arguments(name, 150), arguments(name, 150)
    getattr(pair.oracle, name)(*expected)
    getattr(pair.offloaded, name)(*actual)
    oracle.assert_same(actual, expected)


def test_explain_says_why_a_loop_is_not_independent(pair):
    loops = [region for region in pair.regions if region.kind == "range"]
    reasons = {(r.function, r.reason.split(",")[0]) for r in loops if not r.devices}
    assert reasons >= {
        ("seidel_2d", "an iteration reads an element of `a` that another writes"),
        ("trisolv", "an iteration reads an element of `x` that another writes"),
        ("normalise", "`norm` may hold its value from an earlier iteration"),
    }
    assert not any(r.devices for r in loops if r.function in DEPENDENT)


def test_steps_keep_their_arrays_on_the_device(pair, accelerator):
    a, b, steps = arguments("jacobi_2d", 37)
    launches = pair.check(accelerator, "jacobi_2d", a, b, steps)
    assert sum(launch.bytes_to_device for launch in launches) == a.nbytes + b.nbytes


@pytest.mark.parametrize("bounds", [(2, 50), (2, 48), (7, 7), (9, 2)])
def test_the_variable_and_the_else_clause(pair, bounds):
    pair.check("cpu", "strided", np.zeros(50, int), *bounds)
    pair.check("cpu", "falling", np.zeros(51, int), *bounds[::-1])
    pair.check("cpu", "backwards", np.zeros(50, int), max(bounds[1] - bounds[0], 0))


def test_exact_reductions(pair, random, device):
    pair.check(device, "count_above", random.random(5000), 0.3)


@pytest.mark.parametrize(("error", "count"), [(ZeroDivisionError, 90_000), (IndexError, 90_001)])
def test_nothing_runs_after_an_error(pair, error, count):
    a, out = np.ones(90_000), np.zeros(90_000)
    done = 500 if error is ZeroDivisionError else len(a)
    a[done:][:1] = 0
    with cyoffload.device("cpu"), pytest.raises(error):
        pair.offloaded.invert(out, a, count)
    oracle.assert_same(out, (np.arange(len(a)) < done) * 1.0)


def test_floats_are_added_to_a_bin_in_turn(pair, random):
    index, weight = random.integers(9, size=300_000, dtype=np.int32), random.random(300_000)
    expected, actual = np.zeros((2, 9))
    pair.oracle.weigh(expected, index, weight)
    with cyoffload.device("cpu"):
        pair.offloaded.weigh(actual, index, weight)
    oracle.assert_same(actual, expected)


def test_a_python_loop_says_so(pair):
    (region,) = (region for region in pair.regions if region.function == "gather")
    assert (region.devices, region.reason.split(".")[0]) == ([], "counts with a Python object")


def test_they_are_left_alone_unless_asked_for(tmp_path):
    source = tmp_path / "plain.pyx"
    source.write_text("def f(int[:] a):\n    for i in range(a.shape[0]):\n        a[i] = 1\n")
    assert frontend.explain(source, language_level=3) == []


def test_a_dependent_loop_gives_way_to_the_one_inside_it(tmp_path):
    source = tmp_path / "triangular.pyx"
    source.write_text("""# cyoffload: range_loops=True
def multiply(double[:, ::1] a, double[:, ::1] b, int m, int n):
    for i in range(m):
        for j in range(n):
            for k in range(i + 1, m):
                b[i, j] += a[k, i] * b[k, j]
""")
    outer, inner = frontend.explain(source, compiler_directives={"infer_types": True})
    assert (outer.devices, inner.line, inner.devices) == ([], 4, ["cpu", "opencl", "cuda"])
    assert outer.reason.startswith("for typical sizes, an iteration reads an element of `b`")
