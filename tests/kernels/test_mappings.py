"""Each way of spreading a loop over threads gives the oracle's bits at sizes around its edges."""

import dataclasses
import shutil
from pathlib import Path

import numpy as np
import oracle
import pytest

from cyoffload import _runtime

PARTICLE = np.dtype([("position", "f8", 3), ("charge", "i4"), ("kind", "i4")])


@pytest.fixture(scope="module")
def loops():
    return oracle.build(Path(__file__).with_name("mappings.pyx"))


@pytest.fixture
def check(loops, accelerator, mapping, monkeypatch, tmp_path):
    """Compares with the oracle under `mapping`, in a copy of the module that has no kernels yet."""
    monkeypatch.setenv("CYOFFLOAD_KERNEL", mapping)
    copy = Path(shutil.copy(loops.offloaded.__file__, tmp_path))
    pair = dataclasses.replace(loops, offloaded=oracle.load(copy))

    def check(function, *arguments, raises=None, used=mapping):
        (launch,) = pair.check(accelerator, function, *arguments, raises=raises)
        assert raises or f"its kernel is {used}." in launch.reason

    return check


def test_typical_launches_get_the_fitting_mapping(loops):
    chosen = {r.function: _runtime.show_region(r.ir, "cuda") for r in loops.regions}
    for function, kind in [("transposed", "boxes"), ("moved", "boxes"), ("normalised", "teams")]:
        assert chosen[function].startswith(f"// {kind}:"), function
    assert loops.compile_for_cuda() == set(chosen)


@pytest.mark.parametrize("mapping", ["threads:4"])
def test_strips_with_a_reduction_and_a_count(check, random):
    for count in (255, 256, 257, 449, 1000):
        x = random.integers(1, 99, count, np.intc)
        check("scaled_sum", 12345, x, np.arange(count), np.zeros(1, np.intc))
    x[700] = 0
    check("scaled_sum", 1, x, np.arange(count), np.zeros(1, np.intc), raises=ZeroDivisionError)


@pytest.mark.parametrize("mapping", ["threads:4", "boxes:4"])
def test_stencil(check, random):
    for shape in [(4, 34, 34), (4, 35, 35), (5, 67, 33)]:
        a = random.random(shape) + 1
        check("laplacian", a, np.zeros_like(a))
    a[2, 20, 9] = 0
    check("laplacian", a, np.zeros_like(a), raises=ZeroDivisionError)


@pytest.mark.parametrize("mapping", ["boxes:4"])
def test_convolution(check, random):
    for shape in [(32, 32), (33, 65), (63, 31)]:
        check("convolve", random.random(shape), random.random((5, 5)), np.zeros(shape))


@pytest.mark.parametrize("mapping", ["boxes:4", "teams:4"])
def test_filter(check, random):
    for count in (1023, 1024, 1025):
        signal, taps = random.random(count + 36), random.random(37)
        check("filtered", signal[::-1], taps, np.ones(count))


@pytest.mark.parametrize("mapping", ["boxes:4"])
def test_transposed_operand(check, random):
    for shape in [(96, 95), (97, 129)]:
        a = random.integers(0, 999, shape, np.short)
        check("transposed", a, *np.zeros((2, *shape[::-1]), np.short))


@pytest.mark.parametrize("mapping", ["boxes:1", "boxes:2"])
def test_array_of_structs(check, random):
    for count in (256, 257, 514):
        before = random.random((count, 4)).view(PARTICLE)[:, 0]
        before["charge"] = np.arange(count)
        check("moved", before, np.zeros(count, PARTICLE))


@pytest.mark.parametrize("mapping", ["teams:8", "teams:256"])
def test_passes_over_a_row(check, random):
    for shape in [(3, 1025), (32, 32), (33, 33)]:
        check("normalised", random.random(shape), np.zeros(shape))
    check("normalised", *np.ones((2, *shape)), raises=ZeroDivisionError)


@pytest.mark.parametrize("mapping", ["teams:8"])
def test_sparse_rows(check, random):
    starts = np.cumsum([0, 0, 31, 32, 33, 100, *random.integers(0, 20, 40)], dtype=np.intc)
    columns = random.integers(-50, 50, starts[-1], np.intc)
    arguments = starts, columns, random.random(starts[-1]), random.random(50), np.ones(45)
    check("sparse_product", *arguments)
    columns[150] = 50
    check("sparse_product", *arguments, raises=IndexError)


@pytest.mark.parametrize("mapping", ["teams:4", "teams:32"])
def test_rows_that_take_different_ways(check, random):
    passes = random.integers(0, 4, 65, np.intc)
    check("row_statistics", random.random((65, 259)), passes, np.zeros((65, 2)))


@pytest.mark.parametrize("mapping", ["teams:4"])
def test_a_row_keeps_its_variables_while_it_helps_another(check, random):
    a = random.random((63, 99)) - 0.5
    a[-1, 0] = 1
    check("sums_or_firsts", a, np.zeros(63))


@pytest.mark.parametrize("mapping", ["teams:8"])
def test_a_count_beside_an_ordered_sum(check, random):
    check("binned_gaps", random.random((2, 99)), random.random(9), np.zeros(9), np.zeros(9, int))


@pytest.mark.parametrize("mapping", ["teams:8"])
def test_writes_that_wait_for_a_sum(check, random):
    check("running_sums", random.random((9, 99)), np.zeros((9, 99)))
    check("halved_sums", random.random((9, 99)), np.zeros((9, 99)), used="threads:1")
