import copy
import os
import pickle
import subprocess
import sys
import weakref

import numpy as np
import pytest
from array_checks import Integer, assert_matches, moves, runs_on
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as numpy_strategies

import cyoffload

RECORD = np.dtype([("id", "i2"), ("place", "f4", (2,)), ("name", "S3")])


@settings(deadline=None, derandomize=True, max_examples=150)
@given(st.data())
def test_views_are_numpys(data):
    want = base = np.arange(120.0).reshape(2, 3, 4, 5)
    got = cyoffload.asarray(base)
    for _ in range(2):
        key = data.draw(numpy_strategies.basic_indices(want.shape, min_dims=1, allow_newaxis=True))
        axes = data.draw(st.permutations(range(want[key].ndim)))
        got, want = got[key].transpose(axes), want[key].transpose(axes)
    assert_matches(got, want)
    if want.size == 0:
        return
    assert got.offset == want.ctypes.data - base.ctypes.data
    long = [axis for axis, extent in enumerate(want.shape) if extent > 1]
    assert [got.strides[axis] for axis in long] == [want.strides[axis] for axis in long]
    rows = data.draw(st.sampled_from([n for n in range(1, 121) if want.size % n == 0]))
    order = data.draw(st.sampled_from("CF"))
    reshaped, expected = (each.reshape(rows, 1, -1, order=order) for each in (got, want))
    assert_matches(reshaped, expected)
    assert np.shares_memory(reshaped, got) == np.shares_memory(expected, want)


def test_making(device):
    a = cyoffload.zeros((Integer(2), np.int8(3)), "i4", device)
    assert (a.shape, a.strides, a.offset, a.dtype) == ((2, 3), (12, 4), 0, np.int32)
    assert (a.ndim, a.size, a.itemsize, a.nbytes, len(a), a.device) == (2, 6, 4, 24, 2, device)
    assert_matches(a, np.zeros((2, 3), "i4"))
    assert cyoffload.empty((2, 3), "f4", device, order="F").strides == (4, 8)
    assert cyoffload.empty(Integer(0), device=device).shape == (0,)
    assert cyoffload.asarray(a) is a
    blank = np.zeros_like(a.T, dtype="f8")
    assert (blank.device, blank.strides, blank.tolist()) == (device, (8, 24), [[0, 0]] * 3)
    assert weakref.ref(a)() is a
    with cyoffload.device(device):
        assert cyoffload.zeros(3).device == cyoffload.asarray([1]).device == device


def test_host_data_is_copied(device):
    data = np.arange(6.0).reshape(2, 3).T
    a = cyoffload.asarray(data, device)
    data[0, 0] = 9
    assert (a[0, 0], a.strides) == (0, data.strides)


@pytest.mark.parametrize(
    ("make", "error", "text"),
    [
        (lambda: cyoffload.Array((2,)), TypeError, "asarray"),
        (lambda: cyoffload.zeros(-1), ValueError, "negative"),
        (lambda: cyoffload.zeros(2.0), TypeError, "integer"),
        (lambda: cyoffload.zeros((2**40, 2**40)), ValueError, "too big"),
        (lambda: cyoffload.zeros(2**58, "u1"), MemoryError, None),
        (lambda: cyoffload.zeros((1,) * 65), ValueError, "at most 64"),
        (lambda: cyoffload.zeros(2, object), TypeError, "plain data"),
        (lambda: cyoffload.zeros(2, device="cuda:99"), cyoffload.DeviceError, "devices are: cpu"),
        (lambda: cyoffload.zeros(2).to("gpu"), cyoffload.DeviceError, "gpu"),
        (lambda: cyoffload.zeros(2).pin(1), TypeError, "a device or its name"),
        (lambda: cyoffload.asarray([1], float), TypeError, "dtype="),
        (lambda: cyoffload.zeros(2)[2], IndexError, "out of bounds"),
        (lambda: cyoffload.zeros(2)[2**70], IndexError, None),
        (lambda: cyoffload.zeros(2)[0, 0], IndexError, "too many"),
        (lambda: cyoffload.zeros(2)[..., ...], IndexError, "one ellipsis"),
        (lambda: cyoffload.zeros(2)[0.0], IndexError, "only integers"),
        (lambda: cyoffload.zeros(2)["x"], ValueError, "no field"),
        (lambda: cyoffload.zeros(6).reshape(4, -1), ValueError, "cannot reshape"),
        (lambda: cyoffload.zeros((2, 3)).transpose(0, 0), ValueError, "repeated"),
        (lambda: cyoffload.zeros((2, 3)).sum(2), np.exceptions.AxisError, "axis 2"),
        (lambda: bool(cyoffload.zeros(2)), ValueError, "truth value"),
        (lambda: list(cyoffload.zeros(())), TypeError, "no length"),
        (lambda: cyoffload.zeros(2).imag.fill(1), ValueError, "read-only"),
        (lambda: cyoffload.zeros(2).flat, AttributeError, "numpy.asarray"),
    ],
)
def test_mistakes_are_named(make, error, text):
    with pytest.raises(error, match=text):
        make()


def test_membership_looks_at_every_axis():
    assert 3 in cyoffload.asarray([[1, 2], [3, 4]])
    assert 5 not in cyoffload.asarray([[1, 2], [3, 4]])


def test_only_the_bytes_that_are_used_move(accelerator):
    a = cyoffload.zeros((200, 300), "f8", accelerator)
    a[...] = 1
    with moves(a, 0, 8):
        assert a[Integer(5), -1] == 1
    with moves(a, 0, 2400):
        assert a[7].tolist() == [1] * 300
    with moves(a, 0, 8 * 190):
        assert a[10:, 3].tolist() == [1] * 190
    with moves(a, 0, 0):
        a[:, 0] = 0
        a[:, 1] = np.zeros(200)
    with moves(a, 8 + 80, 0):
        a[9, 9] = 2
        a[8, Integer(10) : Integer(20)] = np.full(10, 2)
        assert a.sum() == 200 * 298 + 11
    with moves(a, 0, 8 * 200):
        column = np.asarray(a[:, 50])
    column[:] = 0
    del column
    with moves(a, 8 * 200, 0):
        assert a.sum() == 200 * 297 + 11


def test_moving_and_pinning(accelerator):
    a = cyoffload.asarray(np.arange(40.0))
    view = a[4:]
    assert a.to(accelerator) is a
    assert view.device == accelerator
    with runs_on(accelerator):
        view += 1
    assert cyoffload.asarray(a, "cpu").device == "cpu"
    assert a.device == accelerator
    assert a.pin("cpu").device == "cpu"
    other = cyoffload.zeros(40, device=accelerator)
    with runs_on("cpu"):
        a += other
    with cyoffload.device(accelerator), runs_on(accelerator):
        a += 1
    a.pin(None)
    with runs_on(accelerator):
        a += 1
    assert_matches(a, np.arange(40.0) + 2 + (np.arange(40) >= 4))


def test_copies_between_layouts_and_devices(device, accelerator, random):
    data = random.random((20, 24))
    for source, target in [(device, accelerator), (accelerator, device)]:
        a, b = cyoffload.asarray(data, source), cyoffload.zeros((48, 20), "f8", target)
        want = np.zeros((48, 20))
        for into, values in (b, a), (want, data):
            into[::-2] = values.T
            into[0] = values[:, 0]
            into[2:7:2] = values[3, :20]
            into[1:] = into[:-1]
        assert_matches(b, want)
        assert (a.device, b.device) == (source, target)


def test_a_failed_assignment_changes_nothing(device):
    a = cyoffload.zeros(40, "i1", device)
    a[:] = 3
    for value, error in [([1, 2], ValueError), ("x", ValueError), (300, OverflowError)]:
        with pytest.raises(error):
            a[:] = value
    assert_matches(a, np.full(40, 3, "i1"))


@pytest.mark.parametrize("dtype", ["f2", ">i4", "M8[s]", RECORD], ids=str)
def test_items_that_devices_only_copy(accelerator, dtype, random):
    data = random.integers(1, 100, 40 * np.dtype(dtype).itemsize, "u1").view(dtype)
    a = cyoffload.asarray(data, accelerator)
    with runs_on(accelerator):
        b = a[::-1].copy()
    assert np.asarray(b).tobytes() == data[::-1].tobytes()
    assert (b[3], np.asarray(b).dtype) == (data[-4], data.dtype)


def test_fields_and_parts_are_views(accelerator):
    a, z = cyoffload.zeros(20, RECORD, accelerator), cyoffload.zeros(20, "c8", accelerator)
    a["place"][3] = 1, 2
    a["id"] = 7
    z.imag[2] = 5
    assert (a[3]["id"], list(a[3]["place"]), z[2]) == (7, [1, 2], 5j)
    # These items are not aligned, which a device does not allow.
    assert (a["place"] + 1).sum() == 43


def test_other_indexes(device):
    data = np.arange(40.0)
    a = cyoffload.asarray(data, device)
    with runs_on(device):
        a[a > 30] = -1
    a[[1, 2]] = a[[4, 3]]
    data[data > 30] = -1
    data[[1, 2]] = data[[4, 3]]
    assert_matches(a[a < 10], data[data < 10])
    assert list(a) == list(data)


def test_buffers(device, stepping):
    a = cyoffload.zeros((3, 4), "f8", device)
    view = memoryview(a[::2, 1])
    assert (view.format, view.shape, view.strides, view.readonly) == ("d", (2,), (64,), False)
    view[1] = 5
    assert a[2, 1] == 5
    assert bytes(a[2, :2]) == np.array([0, 5.0]).tobytes()
    assert stepping.shape_in_c_order(a[1:]) == (2, 4)
    assert stepping.shape_in_c_order(a[:, :0]) == (3, 0)
    with pytest.raises(ValueError, match="not C-contiguous"):
        stepping.shape_in_c_order(a.T)


def test_an_export_stays_current_and_outlives_the_array(device):
    a = cyoffload.zeros(40, "f8", device)
    seen = np.asarray(a)
    seen[0] = 1
    with runs_on(device):
        a += 1
    del a
    assert list(seen[:2]) == [2, 1]


def test_repr_fetches_only_what_it_shows(accelerator):
    assert repr(cyoffload.asarray([1, 2], "cpu")) == "Array([1, 2], dtype=int64, device='cpu')"
    a = cyoffload.zeros((200, 300), "f8", accelerator)
    a[...] = 1
    a[-1, -1] = 2
    shown = "1., 1., 1., ..., 1., 1., 2.]], shape=(200, 300), dtype=float64"
    assert repr(a).endswith(f"{shown}, device={accelerator!r})")
    assert a.bytes_to_host < 8 * 7 * 7


def test_pickles_are_host_data(device):
    data = np.arange(24.0).reshape(4, 6)
    a = cyoffload.asarray(data, device)
    for got, want in (a.T, data.T), (a[::-1, 1], data[::-1, 1]), (a[:0], data[:0]):
        loaded = pickle.loads(pickle.dumps(got))
        assert_matches(loaded, want)
        assert loaded.device == "cpu"
    twin = copy.deepcopy(a)
    a[0, 0] = 7
    assert (twin.device, twin[0, 0]) == (device, 0)


def test_a_stored_pickle_opens():
    stored = (
        b"\x80\x04\x95y\x00\x00\x00\x00\x00\x00\x00\x8c\x16cyoffload._array_numpy\x94\x8c\x08"
        b"unpickle\x94\x93\x94(K\x01\x8c\x05numpy\x94\x8c\x05dtype\x94\x93\x94\x8c\x02i2\x94\x89"
        b"\x88\x87\x94R\x94(K\x03\x8c\x01<\x94NNNJ\xff\xff\xff\xffJ\xff\xff\xff\xffK\x00t\x94bK\x02"
        b"K\x02\x86\x94\x8c\x01F\x94C\x08\x01\x00\x02\x00\x03\x00\x04\x00\x94t\x94R\x94."
    )
    assert_matches(pickle.loads(stored), np.array([[1, 3], [2, 4]], "i2"))
    with pytest.raises(ValueError, match="format 2: upgrade"):
        pickle.loads(stored.replace(b"(K\x01", b"(K\x02", 1))


def test_a_full_device_leaves_results_on_the_host(accelerator):
    code = f"""if True:
        import numpy, cyoffload
        a = cyoffload.asarray(numpy.ones(100_000), {accelerator!r})
        for result in a + a, a.copy():
            assert (result.device, result[-1] > 0) == ("cpu", True)
    """
    environment = os.environ | {"CYOFFLOAD_DEVICE_MEMORY": "1M"}
    subprocess.run([sys.executable, "-c", code], check=True, env=environment)


def test_importing_does_not_load_numpy():
    code = "import sys, cyoffload; cyoffload.Array; assert 'numpy' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_zeros_do_not_show_what_a_freed_array_held():
    count = 1 << 20
    for _ in range(3):
        used = cyoffload.asarray(np.ones(count), "cpu") + 1
        del used
        assert not np.asarray(cyoffload.zeros(count, float, "cpu")).any()
