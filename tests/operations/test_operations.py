"""The functions of the .pxd, against NumPy, from a module that stock Cython compiled."""

import re
import threading
from pathlib import Path

import numpy as np
import oracle
import pytest

import cyoffload

SOURCE = Path(__file__).with_name("calls.pyx")
TYPES = {
    "float": np.float32,
    "double": np.float64,
    "int8_t": np.int8,
    "uint16_t": np.uint16,
    "int": np.int32,
    "int64_t": np.int64,
    "uint64_t": np.uint64,
}
# Each new type and layout costs a device a compilation.
ON_ACCELERATORS = ("float", "int8_t")


@pytest.fixture(scope="module")
def calls():
    return oracle.load(oracle.compile_module(SOURCE, offload=False, optimise=False))


def run_on(device, function, *arguments):
    with cyoffload.device(device, strict=True), cyoffload.trace() as trace:
        result = function(*arguments)
    assert {launch.device for launch in trace.launches} == {device}
    return result


def items(random, dtype, count):
    """Sums of these floats are exact, in any order."""
    if np.dtype(dtype).kind in "fc":
        return random.integers(-9, 10, count).astype(dtype)
    return random.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, count, dtype, endpoint=True)


def random_view(random, shape):
    """A function from a flat array to a view of it, and the size that the array needs."""
    order = random.permutation(len(shape))
    steps = random.choice([1, 1, 1, 2, -1, -2], len(shape))
    whole = [abs(steps[k]) * shape[k] + random.integers(2) for k in order]
    start, size = random.integers(5), int(np.prod(whole))

    def view(memory):
        block = memory[start : start + size].reshape(whole).transpose(np.argsort(order))
        return block[tuple(slice(None, None, step) for step in steps)][tuple(map(slice, shape))]

    return view, start + size


def cases(device):
    """Types and shapes: around a vector and a tile, and large enough for threads."""
    if device != "cpu":
        return [(name, (3, 5, 33)) for name in ON_ACCELERATORS]
    shapes = [(1, 1, 1), (2, 3, 33), (1, 300, 3), (1, 17, 257), (1, 1, 150_001), (2, 2, 40_000)]
    return [(name, shape) for name in TYPES for shape in shapes]


@pytest.mark.parametrize("operation", ["copy", "fill", "axpy"])
def test_updates_write_their_output_and_nothing_else(calls, random, device, operation):
    for name, shape in cases(device):
        (x, x_size), (y, y_size) = random_view(random, shape), random_view(random, shape)
        memory = items(random, TYPES[name], x_size + y_size)
        number = items(random, TYPES[name], 1)[0]
        start = random.choice([0, y_size])  # The views overlap, or do not.
        expected = memory.copy()
        source = x(memory[start:])
        results = {"copy": source, "fill": number, "axpy": y(memory) + number * source}
        y(expected)[...] = results[operation]
        run_on(device, calls.update[name], operation, number, source, y(memory))
        np.testing.assert_array_equal(memory, expected, err_msg=f"{name} {shape}")


@pytest.mark.parametrize("operation", ["sum", "min", "max"])
def test_reductions(calls, random, device, operation):
    for name, shape in cases(device):
        view, size = random_view(random, shape)
        x = view(items(random, TYPES[name], size))
        expected = getattr(x, operation)().item()
        assert run_on(device, calls.reduce[name], operation, 0, x) == expected, (name, shape)
        assert calls.reduce[name](operation, 0, x) == expected, (name, shape)


def test_dot(calls, random, device):
    for name, shape in cases(device):
        x, y = items(random, TYPES[name], (2, 2 * shape[2]))
        for left, right in [(x, y), (x[::2], y[::-2])]:
            expected = (left * right.astype(left.sum().dtype)).sum().item()
            assert run_on(device, calls.dot[name], 0, left, right) == expected, (name, shape)


@pytest.mark.parametrize("operation", ["min", "max"])
def test_a_nan_wins_wherever_it_is(calls, device, operation):
    for place in (0, 70, 200_000):
        x = np.ones((1, 1, 200_001), np.float32)
        x[0, 0, place] = np.nan
        assert np.isnan(run_on(device, calls.reduce["float"], operation, 0, x))


def test_floats_are_summed_in_double(calls):
    x = np.broadcast_to(np.float32(0.1), (1, 1, 3_000_000))
    assert calls.reduce["float"]("sum", 0, x) == np.float32(3e6 * float(x[0, 0, 0]))


def test_a_trace_changes_no_bit_of_a_sum(calls, random):
    for count in (1000, 20_000, 300_000):
        x = random.normal(size=(1, 1, count))
        with cyoffload.trace():
            traced = calls.reduce["double"]("sum", 0, x)
        assert calls.reduce["double"]("sum", 0, x) == traced


@pytest.mark.parametrize("name", ["float", "double complex", "int"])
def test_matmul(calls, random, device, name):
    dtype = TYPES.get(name, np.complex128)
    for m, k, n in [(33, 17, 40), (1, 5, 1), (4, 0, 3), (90, 80, 70)][
        : 4 if device == "cpu" else 1
    ]:
        views = [random_view(random, shape) for shape in ((m, k), (k, n), (m, n))]
        memory = items(random, dtype, max(size for _, size in views))  # All three overlap.
        if name == "double complex":
            memory += 1j * memory[::-1]
        a, b, out = (view for view, _ in views)
        expected = memory.copy()
        out(expected)[...] = a(memory) @ b(memory)
        run_on(device, calls.matmul[name], 0, a(memory), b(memory), out(memory))
        np.testing.assert_array_equal(memory, expected)


def test_empty_views(calls):
    empty = np.ones((3, 2, 4))[:, :0]
    for pin in ("auto", "cpu", "opencl"):
        with cyoffload.device(pin):
            calls.update["double"]("axpy", 2, empty, empty)
            assert calls.reduce["double"]("sum", 0, empty) == 0
    with pytest.raises(ValueError, match=r"^cyoffload\.max: the view is empty$"):
        calls.reduce["double"]("max", 0, empty)


def test_an_output_whose_items_coincide(calls):
    memory = np.zeros(2)
    out = np.lib.stride_tricks.as_strided(memory, (1, 1, 500_000), (0, 0, 0))
    calls.update["double"]("axpy", 2, np.ones(out.shape), out)
    assert memory.tolist() == [1_000_000, 0]
    calls.update["double"]("fill", 3, out, out)
    assert memory.tolist() == [3, 0]


def test_a_result_may_equal_the_sign_of_an_error(calls):
    assert calls.reduce["int8_t"]("max", 0, np.full((1, 1, 1), 113, np.int8)) == 113


@pytest.mark.parametrize(
    ("how", "error", "message"),
    [
        ("types", TypeError, "copy: the items must have one type, but are int32 and float64"),
        ("ranks", ValueError, "axpy: the shapes must be equal, but are (1, 3) and (3,)"),
        ("vectors", ValueError, "(m, k), (k, n) and (m, n), but are (3,), (3,) and (3,)"),
        ("fraction", ValueError, "fill: the items are integers, but 0.5 is not"),
        ("read-only", ValueError, "fill: the output is read-only"),
        ("none", TypeError, "copy: a view is None"),
        ("records", TypeError, "fill: the items must be integers, floats or doubles"),
    ],
)
def test_mistakes_are_named_before_anything_is_written(calls, how, error, message):
    x, integers = np.ones(3), np.ones(3, np.int32)
    with pytest.raises(error, match=re.escape(message)):
        calls.misuse(how, x, integers, np.frombuffer(bytes(8)))
    assert x.tolist() == integers.tolist() == [1, 1, 1]


def test_mismatched_products_give_all_three_shapes(calls):
    with pytest.raises(ValueError, match=re.escape("are (2, 3), (4, 5) and (2, 5)")):
        calls.matmul["double"](0, np.ones((2, 3)), np.ones((4, 5)), np.ones((2, 5)))


def device_of_a_sum(calls):
    with cyoffload.trace() as trace:
        assert calls.reduce["float"]("sum", 0, np.ones((1, 1, 5), np.float32)) == 5
    (launch,) = trace.launches
    assert launch.function == "sum"
    return launch.device


def test_pins_hold_for_their_thread_until_they_are_put_back(calls):
    previous = calls.pin(calls.OFF)
    elsewhere = []
    thread = threading.Thread(target=lambda: elsewhere.append(calls.pin(calls.CPU)))
    thread.start()
    thread.join()
    assert device_of_a_sum(calls) == "stock"
    assert (calls.pin(previous), previous, elsewhere) == (calls.OFF, calls.AUTO, [calls.AUTO])
    assert device_of_a_sum(calls) == "cpu"


def test_a_pin_gives_back_a_numbered_device(calls):
    with cyoffload.device("opencl:0"):
        previous = calls.pin(calls.CPU)
        assert device_of_a_sum(calls) == "cpu"
        calls.pin(previous)
        assert device_of_a_sum(calls) == "opencl:0"


@pytest.mark.parametrize("code", [-1, 9, 17, 2 + 16 * 100])
def test_unknown_pins_are_refused(calls, code):
    with pytest.raises(cyoffload.DeviceError):
        calls.pin(code)
    assert device_of_a_sum(calls) == "cpu"


def test_the_package_and_the_pxd_share_their_name(calls):
    (launch,) = calls.traced_on_opencl(np.zeros(3)).launches
    assert launch.device.startswith("opencl")
    pxd = Path(cyoffload.__file__).with_name("__init__.pxd").read_text()
    declared = re.findall(r"^[^#\n]*?(\w+)(?: \"\w+\")?\(", pxd, re.MULTILINE)
    assert "matmul" in declared
    assert not {*declared, "sum", "min", "max", "dot"} & set(dir(cyoffload))
