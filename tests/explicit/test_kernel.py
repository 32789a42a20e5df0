import ctypes
import pickle
import runpy
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from dialects import PRELUDES, kernel_for, language_of
from numpy.testing import assert_array_equal

import cyoffload

PAIR = np.dtype([("count", "i4"), ("weight", "f8")], align=True)
REVERSE = {
    "opencl": """kernel void reverse(global int* a, local int* group) {
        group[get_local_id(0)] = a[get_global_id(0)];
        barrier(CLK_LOCAL_MEM_FENCE);
        a[get_global_id(0)] = group[get_local_size(0) - 1 - get_local_id(0)] + get_work_dim();
    }""",
    "cuda": """template <class T> __global__ void reverse(T* a) {
        extern __shared__ T group[];
        a += blockIdx.x * blockDim.x;
        group[threadIdx.x] = a[threadIdx.x];
        __syncthreads();
        a[threadIdx.x] = group[blockDim.x - 1 - threadIdx.x] + 1;
    }""",
}


def ramp(*shape):
    return np.arange(np.prod(shape), dtype=np.float32).reshape(shape)


def test_numpy_arrays_go_there_and_only_written_ones_come_back(accelerator):
    x, y = ramp(64), ramp(64)
    x.flags.writeable = False
    with cyoffload.trace() as trace:
        kernel_for(accelerator, "axpy")(x, y, 2, np.int64(-3))
    assert_array_equal(y, 3 * x - 3)
    [launch] = trace.launches
    assert (launch.device, launch.bytes_to_device, launch.bytes_to_host) == (accelerator, 512, 256)


def test_kernels_of_one_source_run_in_order_on_arrays_that_stay(accelerator):
    x, y = cyoffload.asarray(ramp(64)), cyoffload.zeros(64, np.float32)
    cells = cyoffload.zeros(64, np.int32)
    for step in range(20):
        kernel_for(accelerator, "axpy")(x, y, 0.5, step)
        kernel_for(accelerator, "count")(cells, 0, 0)
    assert (y.device, x.bytes_to_device, y.bytes_to_host) == (accelerator, 256, 0)
    assert_array_equal(y, 10 * ramp(64) + sum(range(20)))
    assert_array_equal(cells, 20)


@pytest.mark.parametrize("wrap", [np.asarray, cyoffload.asarray])
@pytest.mark.parametrize(
    "views",
    [
        lambda a: (a[0], a[0]),
        lambda a: (a[:, 1], a[:, 2]),
        lambda a: (a[0, ::-1], a[1]),
        lambda a: (a[1:9, :8].T, a[20:28, 3:11]),
        lambda a: (a.reshape(-1)[1:65], a.reshape(-1)[65:129]),
        lambda a: (a[:0], a[:0]),
    ],
)
def test_a_kernel_sees_any_view_as_dense(accelerator, wrap, views):
    expected, whole = ramp(64, 64), wrap(ramp(64, 64))
    kernel_for(accelerator, "axpy")(*views(whole), 2, 1)
    x, y = views(expected)
    y += 2 * x + 1
    assert_array_equal(whole, expected)


class Pair(ctypes.Structure):
    _fields_ = (("count", ctypes.c_int), ("weight", ctypes.c_double))


@pytest.mark.parametrize(
    ("factor", "shift"),
    [
        (np.array((2, 0.5), PAIR), np.float32([4, 1])),
        (np.array([(2, 0.5)], PAIR)[0], np.complex64(4 + 1j)),
        (Pair(2, 0.5), (ctypes.c_float * 2)(4, 1)),
    ],
)
def test_structs_and_vectors(accelerator, factor, shift):
    pairs = np.array([(1, 2.0), (3, 4.0)], PAIR)
    kernel_for(accelerator, "weigh")(pairs, factor, shift)
    assert pairs.tolist() == [(3, 4.0), (5, 5.0)]


@pytest.mark.parametrize("sizes", [(1009,), (48, 35), (6, 10, 3)])
def test_a_chosen_shape_runs_each_thread_once(accelerator, sizes):
    cells = np.zeros(np.prod(sizes) + 300, np.int32)
    kernel_for(accelerator, "count")(cells, *(*sizes, 1)[:2], global_size=sizes)
    assert_array_equal(cells, np.arange(len(cells)) < np.prod(sizes))


def test_local_memory_and_limits(accelerator):
    language = language_of(accelerator)
    name = "reverse<int>" if language == "cuda" else "reverse"
    kernel = pickle.loads(pickle.dumps(cyoffload.Kernel(REVERSE[language], name, language)))
    limits = kernel.limits(accelerator)
    assert (limits.registers is None) == (language == "opencl")
    room = limits.max_local_bytes - limits.local_bytes
    a = np.arange(64, dtype=np.int32)
    with cyoffload.device(accelerator, strict=True):
        kernel(a, cyoffload.LocalMemory(room - 64), local_size=16)
        with pytest.raises(ValueError, match=f"from 1 to {room} bytes"):
            kernel(a, cyoffload.LocalMemory(room + 1), local_size=16)
        with pytest.raises(ValueError, match=f"too large.*at most {limits.max_group_size}"):
            kernel(a, cyoffload.LocalMemory(4), local_size=limits.max_group_size + 1)
    assert_array_equal(a, np.arange(1, 65).reshape(4, 16)[:, ::-1].ravel())


X = np.broadcast_to(np.float32(1), 64)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda k, y: k(X, y, 1), TypeError, "axpy takes 4 arguments, but got 3"),
        (lambda k, y: k(np.ones(64), y, 1, 1), TypeError, "1.*array of float32, got .* float64"),
        (lambda k, y: k(1.0, y, 1, 1), TypeError, "expected an array of float32, got float64"),
        (lambda k, y: k(X, y, X, 1), TypeError, "argument 3.*expected float32, got an array"),
        (lambda k, y: k(X, y, 1, 1.5), TypeError, "argument 4.*expected int16, got float64"),
        (lambda k, y: k(X, y, Pair(), 1), TypeError, "expected float32, got a struct of 16 bytes"),
        (lambda k, y: k(X, y, "1", 1), TypeError, "not str"),
        (lambda k, y: k(X.astype(">f4"), y, 1, 1), TypeError, "byte order"),
        (lambda k, y: k(X, y, 1, 2**15), ValueError, "32768 does not fit in int16"),
        (lambda k, y: k(y, X, 1, 1), ValueError, "argument 2.*read-only"),
        (lambda k, y: k(y[1:], y[:-1], 1, 1), ValueError, "overlap argument 1"),
        (lambda k, y: k(X, y, 1, 1, local_size=48), ValueError, "no multiple"),
        (lambda k, y: k(X, y, 1, 1, local_size=(8, 8)), ValueError, "size for each"),
        (lambda k, y: k(X, y, 1, 1, global_size=-1), ValueError, "none negative"),
        (lambda k, y: k(X, y, 1, 1, global_size=2**62), ValueError, "work-groups along axis 0"),
    ],
)
def test_mistakes_are_refused_before_anything_moves(accelerator, call, error, message):
    y = cyoffload.asarray(ramp(64))
    with pytest.raises(error, match=message):
        call(kernel_for(accelerator, "axpy"), y)
    assert y.device == "cpu"
    assert_array_equal(y, ramp(64))


@pytest.mark.parametrize("build", [kernel_for, kernel_for.__wrapped__], ids=["fresh", "from disk"])
def test_a_struct_of_the_wrong_size_is_refused(accelerator, build):
    packed = np.zeros(2, [("count", "i4"), ("weight", "f8")])
    with pytest.raises(TypeError, match=r"struct of 16 bytes, got .* struct of 12 bytes"):
        build(accelerator, "weigh")(packed, Pair(), np.complex64())


def test_no_value_passes_for_a_sampler():
    kernel = cyoffload.Kernel("kernel void f(sampler_t sampler) {}", "f")
    with pytest.raises(TypeError, match="sampler, which cannot be passed"):
        kernel(np.complex64(1), global_size=1)


def test_compile_errors_name_the_device_and_the_line(accelerator):
    line = PRELUDES[language_of(accelerator)].count("\n") + 2
    broken = kernel_for(accelerator, "f", "KERNEL void f() {\n  misspelt = 1;\n}")
    with pytest.raises(cyoffload.DeviceError) as raised:
        broken(global_size=1)
    text = str(raised.value)
    assert text.startswith(accelerator)
    assert f"kernel.cl:{line}:" in text or f"kernel.cu({line})" in text
    assert "misspelt = 1;" in text
    with pytest.raises(cyoffload.DeviceError, match="kernel named 'axpby'"):
        kernel_for(accelerator, "axpby")(global_size=1)


def test_a_kernel_runs_only_in_its_own_language():
    with pytest.raises(ValueError, match="'opencl' or 'cuda', not 'metal'"):
        cyoffload.Kernel("", "f", language="metal")
    with pytest.raises(cyoffload.DeviceError, match="cpu cannot run"):
        cyoffload.Kernel("", "f", language=" CUDA").limits("cpu")


def test_threads_share_a_kernel(accelerator):
    def work(alpha):
        y = np.zeros(64, np.float32)
        for _ in range(10):
            kernel_for(accelerator, "axpy")(X, y, alpha, 0)
        return y.mean()

    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(work, range(8))) == list(range(0, 80, 10))


def test_the_fractal_is_the_same_on_every_device(tmp_path):
    runpy.run_path(Path(__file__).parents[2] / "examples/fractal/fractal.py")["main"](tmp_path, 64)
    step = np.float32(3.2 / 64)
    re, im = np.meshgrid(np.float32(-2.2) + ramp(64) * step, np.float32(1.2) - ramp(48) * step)
    a, b, shade = 0 * re, 0 * re, np.full(re.shape, 255, np.uint8)
    for _ in range(255):
        inside = a * a + b * b <= 4
        shade -= inside
        a, b = np.where(inside, [a * a - b * b + re, 2 * a * b + im], [a, b])
    images = [path.read_bytes() for path in tmp_path.iterdir()]
    assert images == [b"P5 64 48 255\n" + shade.tobytes()] * len(cyoffload.devices())
