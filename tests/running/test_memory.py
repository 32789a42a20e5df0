"""Errors in a loop, and arrays that a launch must take care with."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import cyoffload

SIZE = 100_003


def test_a_bad_index_raises_with_all_earlier_iterations_done(loops, pin):
    table, index, out = np.arange(1.0, SIZE + 1), np.arange(SIZE), np.zeros(SIZE)
    index[70_000] = SIZE
    with pin, pytest.raises(IndexError, match=r"^Out of bounds on buffer access \(axis 0\)$"):
        loops.gather(table, index, out)
    assert (out[:70_000] == table[:70_000]).all()
    assert out[70_000] == 0
    assert ((out == 0) | (out == table)).all()


def test_a_division_by_zero_raises_as_stock_does(loops, pin):
    a = np.ones(SIZE)
    a[5] = 0
    with cyoffload.device("off"), pytest.raises(ZeroDivisionError) as stock:
        loops.invert(a, np.zeros(SIZE))
    out = np.zeros(SIZE)
    with pin, pytest.raises(ZeroDivisionError) as ours:
        loops.invert(a, out)
    assert ours.value.args == stock.value.args
    assert out[:6].tolist() == [1, 1, 1, 1, 1, 0]


def test_an_unchecked_bad_index_does_not_harm_the_device(loops, accelerator):
    # The host has memory past the view's end, so stock Cython has an answer to compare with.
    whole, index, out = np.arange(2.0 * SIZE), np.arange(SIZE), np.zeros(SIZE)
    index[70_000] = 2 * SIZE - 1
    with cyoffload.trace() as trace, cyoffload.device(accelerator):
        loops.gather_unchecked(whole[:SIZE], index, out)
        assert (out == whole[index]).all()
        loops.gather_unchecked(whole, index, out)
    assert (out == 2 * whole[index]).all()
    bad, good = trace.launches
    assert "back to the CPU" in bad.reason
    assert (good.device, good.reason) == (accelerator, "")


def test_a_read_only_map_is_read(loops, pin, tmp_path):
    np.arange(float(SIZE)).tofile(tmp_path / "data")
    out = np.zeros(SIZE)
    with pin:
        loops.double_into(np.memmap(tmp_path / "data", np.float64, mode="r"), out)
    assert (out == 2 * np.arange(SIZE)).all()


def test_new_contents_at_the_same_address_are_used(loops, pin):
    memory = bytearray(8 * SIZE)
    with pin:
        for value in (1, 2, 3):
            a = np.frombuffer(memory)
            a[:] = value
            assert loops.total(a) == value * SIZE


def test_empty_and_tiny_views_leave_their_neighbours_alone(loops, pin):
    a = np.zeros(5)
    with pin:
        loops.add_one(a[2:2])
        loops.add_one(a[3:4])
        assert loops.total(a[:0]) == 0
    assert a.tolist() == [0, 0, 0, 1, 0]


def test_a_float_sum_has_the_same_bits_every_time(loops, pin):
    a = np.random.default_rng(0).normal(size=1_000_003)
    with pin:
        assert len({loops.total(a) for _ in range(20)}) == 1


def test_threads_on_even_and_odd_columns_lose_no_write(loops, accelerator):
    a = np.zeros((SIZE, 2))

    def work(column, name):
        with cyoffload.device(name, strict=True):
            for _ in range(30):
                loops.add_one(a[:, column])

    with ThreadPoolExecutor(2) as pool:
        list(pool.map(work, [0, 1], [accelerator, "cpu"]))
        list(pool.map(work, [0, 1], [accelerator, accelerator]))
    assert (a == 60).all()


def test_sixteen_threads_each_run_under_their_own_pin(loops, accelerator):
    def work(number):
        name = ("cpu", accelerator, "off", "auto")[number % 4]
        a = np.zeros(5000 + number)
        with cyoffload.trace() as trace, cyoffload.device(name):
            for _ in range(20):
                loops.add_one(a)
        assert (a == 20).all()
        return {launch.device for launch in trace.launches}

    with ThreadPoolExecutor(16) as pool:
        places = list(pool.map(work, range(16)))
    assert places[0::4] == [{"cpu"}] * 4
    assert places[1::4] == [{accelerator}] * 4
    assert places[2::4] == [{"stock"}] * 4
    assert all(place <= {"cpu", "stock"} for place in places[3::4])
