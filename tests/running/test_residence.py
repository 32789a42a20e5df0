"""Arrays that stay on a device through a host loop, and the host code that must still see them."""

from pathlib import Path

import numpy as np
import oracle
import pytest

import cyoffload

SIZE = 5003


@pytest.fixture(scope="module")
def rounds():
    return oracle.build(Path(__file__).with_name("rounds.pyx"))


def noise(*shape):
    return np.random.default_rng(shape).uniform(1, 9, shape)


def traffic(launches):
    return (
        sum(launch.bytes_to_device for launch in launches),
        sum(launch.bytes_to_host for launch in launches),
    )


def test_swapped_arrays_cross_once(rounds, accelerator):
    old, new = noise(70, 90), -noise(70, 90)
    launches = rounds.check(accelerator, "relax", old, new, 9)
    assert len(launches) == 9
    assert traffic(launches) == (2 * old.nbytes, 2 * old.nbytes)


def test_only_the_edges_of_an_overwritten_array_are_uploaded(rounds, accelerator):
    old, new = noise(300, 600), -noise(300, 600)
    launches = rounds.check(accelerator, "relax", old, new, 3)
    assert traffic(launches) == (2 * old.nbytes - new[1:-1, 1:-1].nbytes, 2 * old.nbytes)


@pytest.mark.parametrize("steps", [0, 1, 4])
def test_every_pin_agrees(rounds, device, steps):
    if steps:
        rounds.check(device, "relax", noise(9, 7), -noise(9, 7), steps)
    with cyoffload.device(device, strict=True):
        a = np.zeros(3)
        rounds.offloaded.exchange(a, np.zeros(3), steps)
    assert (a == 2**steps - 1).all()


@pytest.mark.parametrize(
    "cut",
    [
        lambda a: (a[:, 0::3], a[:, 1::3]),
        lambda a: (a[::-1, 44::-1], a[:, 45:]),
        lambda a: (a[:35].T, a[35:].T),
    ],
    ids=["interleaved", "reversed", "transposed"],
)
def test_strided_views_cross_once_and_spare_their_gaps(rounds, accelerator, cut):
    whole = noise(70, 90)
    launches = rounds.check(accelerator, "relax", *cut(whole), 6)
    assert 0 < max(traffic(launches)) <= whole.nbytes


def test_a_sum_is_read_between_steps(rounds, accelerator):
    launches = rounds.check(accelerator, "settle", 1000 * noise(SIZE), np.zeros(SIZE), 3)
    assert len(launches) > 10
    assert traffic(launches) == (8 * SIZE, 2 * 8 * SIZE)


def test_consecutive_regions_upload_only_their_input(rounds, accelerator):
    launches = rounds.check(accelerator, "chain", noise(SIZE), np.zeros(SIZE), np.zeros(SIZE))
    assert traffic(launches) == (8 * SIZE, 2 * 8 * SIZE)


def test_attributes_are_swapped(rounds, accelerator):
    launches = rounds.check(accelerator, "advance_field", noise(SIZE), np.zeros(SIZE), 7)
    assert traffic(launches) == (8 * SIZE, 2 * 8 * SIZE)


def test_counts_add_up_over_steps(rounds, accelerator):
    keys, counts = np.arange(SIZE).astype(np.uint8), np.arange(256)
    launches = rounds.check(accelerator, "count", keys, counts, 5)
    assert traffic(launches) == (keys.nbytes + counts.nbytes,) * 2


@pytest.mark.parametrize(
    "other",
    [slice(None, 4000), slice(1000, 2000), slice(3000, None), slice(None, None, -2)],
    ids=["same", "inside", "overlapping", "around"],
)
def test_views_of_one_array_see_each_other(rounds, accelerator, other):
    a = noise(SIZE)
    launches = rounds.check(accelerator, "exchange", a[:4000], a[other], 20)
    assert max(traffic(launches)) <= 2 * a.nbytes


def test_views_that_cannot_share_a_copy_travel_with_each_launch(rounds, accelerator):
    memory = np.zeros(8 * SIZE + 4, np.uint8)
    rounds.check(accelerator, "exchange", memory[:-4].view(float), memory[4:].view(float), 3)


def test_pointers_settle_after_their_reach_has_grown(rounds, accelerator):
    launches = rounds.check(accelerator, "shift_pointers", noise(SIZE), -noise(SIZE), 30)
    assert max(traffic(launches)) <= 4 * 8 * SIZE


def test_a_dependent_launch_finds_the_host_current(rounds, accelerator):
    a = noise(30, 30)
    rounds.check(accelerator, "relax", a, a, 3, on="stock")


@pytest.mark.parametrize(("zero_at", "last", "step"), [(100, 4, 4), (6, 100, 5)])
def test_an_error_comes_at_its_step_with_earlier_writes_made_once(
    rounds, accelerator, zero_at, last, step
):
    a, inverse = np.full(SIZE, 200.0), np.zeros(SIZE)
    a[-1] = zero_at
    expected = a.copy(), inverse.copy()
    with cyoffload.device(accelerator, strict=True), cyoffload.trace() as trace:
        result = rounds.offloaded.count_down(a, inverse, last, 50)
    assert result == rounds.oracle.count_down(*expected, last, 50)
    assert result[0] == step
    oracle.assert_same((a, inverse), expected)
    assert traffic(trace.launches[: 2 * step])[0] <= 2 * a.nbytes


def test_an_unchecked_bad_index_makes_the_cpu_run_the_steps_again(rounds, accelerator):
    table = noise(2 * SIZE)
    arguments = table[: SIZE + 2], np.arange(SIZE), np.zeros(SIZE)
    launches = rounds.check(accelerator, "stray", *arguments, 6)
    assert "the CPU ran the last 6 launches again" in launches[-1].reason


def test_a_look_under_an_if_sees_and_changes_the_data(rounds, accelerator):
    launches = rounds.check(accelerator, "sample", noise(SIZE), 10, 24)
    assert traffic(launches) == (3 * 8 * SIZE,) * 2


def test_jumps_out_of_a_scope_bring_the_data_home(rounds, accelerator):
    launches = rounds.check(accelerator, "skip_ahead", noise(SIZE), 9)
    assert (len(launches), traffic(launches)) == (6, (4 * 8 * SIZE,) * 2)


@pytest.mark.parametrize(
    "function", ["read_element", "bound_by_element", "call_helper", "read_viewed_scalar"]
)
def test_a_loop_that_can_see_an_array_is_no_scope(rounds, accelerator, function):
    launches = rounds.check(accelerator, function, noise(SIZE), 4)
    assert all(launch.bytes_to_host for launch in launches)


def test_a_buffer_is_current_when_it_is_released(rounds, accelerator):
    a, seen = np.zeros(SIZE), []

    class Doomed(np.ndarray):
        def __del__(self):
            seen.append((self[0], a[0]))

    def make_doomed():
        doomed = Doomed(SIZE)
        doomed.fill(10)
        return doomed

    with cyoffload.device(accelerator, strict=True):
        rounds.offloaded.release(a, make_doomed)
    assert seen == [(11, 1)]
    assert (a == 5).all()


@pytest.mark.parametrize(("zero_at", "count"), [(-1, 13), (4, 9)])
def test_helpers_join_their_callers_scope(rounds, accelerator, zero_at, count):
    arguments = noise(SIZE), np.zeros(SIZE), zero_at, 6
    launches = rounds.check(accelerator, "step_by_helpers", *arguments)
    assert len(launches) == count
    assert traffic(launches[:-1]) == (8 * SIZE, 2 * 8 * SIZE)
    assert traffic(launches[-1:]) == (8 * SIZE, 8 * SIZE)


def test_a_helpers_own_array_comes_home_before_it_returns(rounds, accelerator):
    launches = rounds.check(accelerator, "call_helper_with_an_array", noise(SIZE), 3)
    assert all(launch.bytes_to_host for launch in launches[1::2])
