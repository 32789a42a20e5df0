"""What shipped packages put in their loops gives the oracle's results, under OpenMP."""

import itertools
from pathlib import Path

import numpy as np
import oracle
import pytest

import cyoffload
from cyoffload import frontend

HERE = Path(__file__).parent
VECTOR = np.dtype([("x", "f8"), ("y", "f8")])
PARTICLE = np.dtype([("at", VECTOR), ("kind", "i1"), ("mass", "f4")], align=True)


@pytest.fixture(scope="module")
def constructs():
    return oracle.build(HERE / "constructs.pyx", openmp=True)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_fused_types_and_buffers(constructs, device, random, dtype):
    a = random.random((33, 10)).astype(dtype)[:, ::2]
    constructs.check(device, "fused_buffers", a, np.zeros(33, np.intp))


def test_globals_are_read_at_each_launch(constructs, device, random):
    for gain in (2.0, -3.0):
        constructs.check(device, "globals_and_pxd", random.random(50), np.zeros(50), gain)


def test_slices(constructs, device, random):
    constructs.check(device, "slices", random.random((21, 7)), np.zeros(21))


def test_pointers_into_views_and_to_locals(constructs, device, random):
    constructs.check(
        device, "pointers", random.random((30, 5)), random.random((30, 6)), np.zeros(30)
    )


@pytest.mark.parametrize("biased", [False, True])
def test_pointer_parameters(constructs, device, random, biased):
    constructs.check(device, "pointer_parameters", np.ones(99), random.random(50), biased)


def test_local_arrays_and_malloc(constructs, device, random):
    constructs.check(device, "local_memory", random.random((70, 7)), np.ones((70, 3)))


@pytest.mark.parametrize("width", [4, 1])
def test_assignments_to_slices(constructs, device, random, width):
    constructs.check(device, "whole_slices", random.random((30, 5)), random.random((30, width)))


def test_slices_of_different_extents(constructs, device):
    with cyoffload.device(device), pytest.raises(ValueError, match=r"got 4 and 3"):
        constructs.offloaded.whole_slices(np.ones((30, 5)), np.ones((30, 3)))


@pytest.mark.parametrize("function", ["thread_scratch", "shared_scratch", "swapped_buffers"])
def test_scratch_is_private(constructs, device, random, function):
    constructs.check(device, function, random.random((5000, 6)), np.zeros(5000))


def test_rows_picked_by_threadid(constructs, device, random):
    bins = random.integers(0, 4, 100_000, np.intc)
    constructs.check(device, "thread_rows", bins, np.zeros((64, 4), np.int64))


def test_no_scattered_update_is_lost(constructs, device, random):
    bins = random.integers(0, 4, 1_000_000, np.intc)
    constructs.check(device, "scatter", bins, np.zeros(4, np.int64), np.zeros(4))


@pytest.mark.parametrize("start", [-1.0, 2.0])
def test_running_maximum(constructs, device, random, start):
    constructs.check(device, "running_extremes", random.random(100_000), start)


def test_a_dependent_loop_runs_on_one_thread(constructs, device):
    constructs.check(device, "prefix_sum", np.arange(100_000), on="stock")


def test_overlapping_arguments_run_on_one_thread(constructs, device):
    x = np.zeros(100_000)
    constructs.check(device, "shifted_copy", x[:-1], x[1:], on="stock")
    constructs.check(device, "shifted_copy", x[::2], x[1::2])


def test_nested_pranges_in_a_block(constructs, device, random):
    assert len(constructs.check(device, "nested", random.random((9, 8)), 3)) == 3


@pytest.mark.parametrize("function", ["nested", "thread_scratch"])
def test_a_block_is_right_when_offloading_is_off(constructs, random, function):
    last = 3 if function == "nested" else np.zeros(5000)
    constructs.check("off", function, random.random((5000, 6)), last, on="stock")


def test_a_loop_left_to_cython_is_traced(constructs):
    (launch,) = constructs.check("cpu", "opaque", np.zeros(9, np.intc), on="stock")
    assert "calls rand()" in launch.reason


def test_structs_and_ctuples(constructs, device, random):
    particles = np.zeros(40, PARTICLE)
    particles["kind"], particles["mass"] = random.integers(-5, 5, 40), random.random(40)
    particles["at"] = random.random(80).view(VECTOR)
    constructs.check(device, "structs", particles, random.random(2))


def test_complex_arithmetic_is_exact(constructs, device, random):
    plain = itertools.product([0.0, -0.0, 1.5, -1e-30], repeat=4)
    # With these, the sign of a zero can come from that of a NaN, which no standard fixes.
    extreme = itertools.product([0.0, 1.5, -1e-310, 1e308, np.inf, np.nan], repeat=4)
    for parts, ulps in (([*plain, *random.normal(size=(500, 4))], 0), ([*extreme], 0.25)):
        a, b = np.array(parts).view(complex).T
        constructs.check(
            device, "complex_arithmetic", a, b, np.ones((a.size, 6), complex), ulps=ulps
        )


def test_complex_functions_and_reductions(constructs, device, random):
    parts = itertools.product([0.0, 1.0, -2.5, 1e-200, 710.0, np.inf, -np.inf, np.nan], repeat=2)
    z = np.array([*parts, *random.normal(size=(200, 2))]).view(complex)[:, 0]
    constructs.check(device, "complex_functions", z, np.zeros((z.size, 4), complex), ulps=8)


@pytest.mark.parametrize("squares", [False, True])
def test_function_pointers(constructs, device, random, squares):
    constructs.check(device, "function_pointer", random.random(9), squares)


def test_attributes_and_methods(constructs, device, random):
    constructs.check(device, "attributes", random.random(999), False)


def test_a_replaced_method_is_left_to_cython(constructs, random):
    constructs.check("cpu", "attributes", random.random(999), True, on="stock")


def test_a_variable_with_a_second_name_runs_on_one_thread(constructs):
    constructs.check("cpu", "aliased_variable", np.zeros(9999, np.int64), on="stock")


def test_a_misdeclared_type_is_left_to_cython(constructs):
    (launch,) = constructs.check("cpu", "misdeclared", np.zeros(9, np.int64), on="stock")
    assert "the size of a C type" in launch.reason


def test_closures(constructs, device):
    constructs.check(device, "closure", np.arange(999.0))


def test_cplusplus(device, random):
    module = oracle.build(HERE / "overloads.pyx", cplus=True)
    z = random.normal(size=200).view(complex)
    module.check(device, "overloads", random.uniform(0, 2, 100).astype(np.float32), z, True)


def test_pure_python_mode(device):
    oracle.build(HERE / "pure_python.py").check(device, "sum_of_cubes", 1000)


def test_which_loops_are_taken():
    regions = frontend.explain(HERE / "constructs.pyx", language_level=3)
    left = {region.function for region in regions if len(region.devices) < 3}
    assert left == {"prefix_sum", "opaque"}


def test_kernels_compile_for_cuda(constructs):
    assert "scatter" in constructs.compile_for_cuda()
