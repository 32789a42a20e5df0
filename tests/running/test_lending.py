"""Arrays that are passed to unedited functions stay on their device, and are never stale."""

import os
from pathlib import Path

import numpy as np
import oracle
import pytest

import cyoffload

SIZE = 5003


@pytest.fixture(scope="module")
def pair():
    return oracle.build(Path(__file__).with_name("lent.pyx"), openmp=True)


@pytest.fixture
def lent(pair):
    return pair.offloaded


def ramp(dtype=float):
    return np.arange(1, SIZE + 1, dtype=dtype)


def moved(*arrays):
    return sum(array.bytes_to_device + array.bytes_to_host for array in arrays)


def check(pair, device, name, *arguments):
    """Calls both builds, ours on Arrays that are newer on the device. Returns the bytes moved."""
    arrays = [
        cyoffload.asarray(x, device).copy().to(device) if np.ndim(x) else x for x in arguments
    ]
    stored = [array for array in arrays if isinstance(array, cyoffload.Array)]
    before = moved(*stored)
    with cyoffload.device(device), cyoffload.trace() as trace:
        got = getattr(pair.offloaded, name)(*arrays)
    crossed = moved(*stored) - before
    assert device in {launch.device for launch in trace.launches}, trace
    oracle.assert_same(got, getattr(pair.oracle, name)(*arguments))
    for array, expected in zip(arrays, arguments, strict=True):
        oracle.assert_same(array, expected)
    return crossed


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_python_loop_moves_nothing_after_its_first_call(lent, accelerator, dtype):
    x, y = cyoffload.asarray(ramp(dtype)), cyoffload.asarray(ramp(dtype))
    with cyoffload.device(accelerator, strict=True), cyoffload.trace() as trace:
        for _ in range(3):
            lent.axpy(2, x, y)
            lent.axpy(alpha=1, y=y, x=x)
    traffic = [launch.bytes_to_device + launch.bytes_to_host for launch in trace.launches]
    assert traffic == [2 * x.nbytes, 0, 0, 0, 0, 0]
    assert moved(x, y) == 2 * x.nbytes
    assert y.device == accelerator
    oracle.assert_same(y, 10 * ramp(dtype))


def test_a_tiny_unpinned_loop_follows_its_data(lent, accelerator):
    a = cyoffload.asarray(np.ones(3), accelerator)
    for _ in range(4):
        lent.twice(a)
    assert moved(a) == a.nbytes
    assert lent.element(a, -1) == 16
    assert a.bytes_to_host == 8


def test_an_arrays_pin_yields_only_to_the_threads(lent, accelerator):
    a = cyoffload.asarray(ramp()).pin(accelerator)
    with cyoffload.trace() as trace:
        lent.twice(a)
        with cyoffload.device("cpu"):
            lent.twice(a)
        with cyoffload.device("off"):
            lent.twice(a)
        lent.twice(a)
        lent.twice(a.pin("cpu"))
    devices = [launch.device for launch in trace.launches]
    assert devices == [accelerator, "cpu", "stock", accelerator, "cpu"]
    assert trace.launches[1].bytes_to_host == a.nbytes
    oracle.assert_same(a, 32 * ramp())


def test_results_tables_and_views_move_no_array(pair, accelerator):
    assert check(pair, accelerator, "total", ramp()) == 0
    assert check(pair, accelerator, "weigh", ramp(), ramp()) == 0
    assert check(pair, accelerator, "from_object", ramp()) == 0
    assert check(pair, accelerator, "count", ramp(int) % 7, np.ones(7, int)) == 0
    assert check(pair, accelerator, "divide", ramp(), ramp() + 1) == 0


def test_an_output_and_an_unchanged_table_are_not_uploaded(lent, accelerator):
    x = cyoffload.asarray(ramp(), accelerator)
    lent.weigh(x, cyoffload.asarray(ramp()))
    with cyoffload.trace() as trace:
        lent.weigh(x, cyoffload.asarray(ramp()))
    assert [(each.device, each.bytes_to_device) for each in trace.launches] == [(accelerator, 0)]


def test_sources_and_receivers_move_only_their_elements(pair, accelerator):
    grids = np.ones((60, 70)), np.zeros((60, 70))
    assert 0 < check(pair, accelerator, "diffuse", *grids, np.zeros(9), 3) <= 9 * 8 * 8
    assert check(pair, accelerator, "diffuse", *grids, np.zeros(2), 50) > grids[0].nbytes


def test_members_and_loop_bounds_are_current(pair, accelerator):
    pairs = np.ones(SIZE, [("left", float), ("right", float)])
    array = cyoffload.asarray(pairs, accelerator)
    pair.offloaded.members(array)
    pair.oracle.members(pairs)
    assert array.bytes_to_host <= 3 * 16
    oracle.assert_same(array, pairs)


def add_to_last(view):
    np.asarray(view)[-1] += 1
    return view[100]


@pytest.mark.parametrize(
    "how",
    [
        *("index", "loop", "iteration", "pointer", "helper", "python", "global", "slice", "copy"),
        *("expression", "team", "finally"),
    ],
)
def test_the_host_sees_current_data_and_launches_see_its_writes(pair, accelerator, how):
    crossed = check(pair, accelerator, "look", ramp(), how, add_to_last)
    assert (crossed < 200) == (how in ("index", "loop", "slice", "finally"))


def test_copies_and_fills_stay_unless_their_views_overlap(pair, accelerator):
    assert check(pair, accelerator, "shift", ramp()[1:], ramp()[1:], SIZE // 2) == 0
    assert check(pair, accelerator, "shift", ramp(), ramp(), 3) > 0


@pytest.mark.parametrize("by", [0, 2])
def test_slice_expressions_and_range_loops_take_arrays(accelerator, by):
    source = Path(__file__).with_name("lent_slices.pyx")
    module = oracle.load(oracle.compile_module(source, offload=True))
    a, b, expected = *(cyoffload.asarray(ramp(), accelerator) for _ in "ab"), 3 * ramp()
    module.scale(a)
    total = module.blend(a, b, by)
    assert (a.bytes_to_host == 0) == (by == 0)
    expected[by:] = 2 * expected[: SIZE - by] + ramp()[by:]
    oracle.assert_same((a, total), (expected, expected @ ramp()))


@pytest.mark.parametrize("pin", ["auto", "cpu", "off"])
def test_a_parallel_block_runs_on_current_data(lent, accelerator, pin):
    a = cyoffload.asarray(ramp(), accelerator)
    lent.twice(a)
    with cyoffload.device(pin):
        lent.through_scratch(a)
    lent.twice(a)
    oracle.assert_same(a, 8 * ramp())


def test_a_dependent_loop_runs_on_current_data(lent, accelerator):
    a = cyoffload.asarray(ramp(), accelerator)
    lent.twice(a)
    lent.running_sum(a)
    lent.twice(a)
    oracle.assert_same(a, 4 * ramp().cumsum())


def test_views_that_outlive_the_call_stay_current(lent, accelerator):
    a, b, c = (cyoffload.asarray(ramp(), accelerator) for _ in range(3))
    view, read, field = lent.returned(a), lent.closure(b), lent.Field(c)
    with cyoffload.device(accelerator, strict=True):
        view[0] = 7
        for array in (a, b):
            lent.twice(array)
        assert (view[0], view[1], read(0), field.step_and_look(c)) == (14, 12, 4, 8)


def test_a_method_keeps_its_argument_on_the_device(lent, accelerator):
    class Overriding(lent.Field):
        def step(self, other):
            other[0] += 1

    a = cyoffload.asarray(ramp(), accelerator)
    lent.Field(ramp()).step(a)
    assert a.bytes_to_host == 0
    assert Overriding(ramp()).step_and_look(a) == 2 + 3


def test_a_stock_module_sees_and_changes_it(pair, accelerator):
    a = cyoffload.asarray(ramp(), accelerator)
    for module in (pair.offloaded, pair.oracle) * 2:
        module.twice(a)
    oracle.assert_same(a, 16 * ramp())


def test_an_error_leaves_each_earlier_write_made_once(lent, accelerator):
    a, by = cyoffload.asarray(ramp(), accelerator), np.full(SIZE, 8.0)
    by[4000] = 0
    lent.twice(a)
    with pytest.raises(ZeroDivisionError):
        lent.divide(a, cyoffload.asarray(by, accelerator))
    oracle.assert_same(a[:4001], np.append(ramp()[:4000] / 4, 2 * 4001))


def test_a_scalar_divisor_is_checked_before_the_launch(lent, accelerator):
    a = cyoffload.asarray(ramp(), accelerator)
    lent.scale(a, 2)
    with pytest.raises(ZeroDivisionError):
        lent.scale(a, 1e-200)
    oracle.assert_same(a, (ramp() + 1) / 4)


def test_a_stray_index_is_an_error_when_the_data_is_next_needed(lent, accelerator):
    counts = cyoffload.zeros(7, int, accelerator)
    with cyoffload.device(accelerator):
        lent.count(cyoffload.asarray(ramp(int), accelerator), counts)
    with pytest.raises(cyoffload.DeviceError, match="boundscheck"):
        counts[0]
    with pytest.raises(cyoffload.DeviceError, match="lost"):
        lent.count(ramp(int) % 7, counts)
    counts[:] = 0
    lent.count(ramp(int) % 7, counts)
    oracle.assert_same(counts, np.bincount(ramp(int) % 7))


def test_numpy_arguments_travel_and_the_trace_names_them(lent, accelerator):
    x, whole = cyoffload.asarray(np.ones(50_000), accelerator), np.zeros(100_000)
    with cyoffload.trace() as trace:
        lent.axpy(3.0, x, whole[::2])
    (launch,) = trace.launches
    assert (launch.device, launch.bytes_to_host) == (accelerator, x.nbytes)
    assert "`y`" in launch.reason
    assert "`x`" not in launch.reason
    oracle.assert_same(whole, np.tile([3.0, 0], 50_000))


@pytest.mark.filterwarnings("ignore:.*multi-threaded.*fork:DeprecationWarning")
def test_a_forked_child_goes_on_with_the_data(lent, accelerator):
    a = cyoffload.asarray(ramp(), accelerator)
    lent.twice(a)
    if (child := os.fork()) == 0:
        try:
            os._exit(lent.element(a, 9) != 20)
        finally:
            os._exit(2)
    assert os.waitpid(child, 0)[1] == 0
