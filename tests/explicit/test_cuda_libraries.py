"""Exchange with real CUDA libraries. It needs a card, and leaves out those not installed."""

import gc
import os
import subprocess
import sys
import weakref
from pathlib import Path

import numpy as np
import oracle
import pytest
from dialects import kernel_for
from numpy.testing import assert_array_equal

import cyoffload

pytestmark = pytest.mark.skipif(
    all(device.kind != "cuda" for device in cyoffload.devices()), reason="needs an NVIDIA card"
)

SLOW_FILL = """extern "C" __global__ void fill(int* a, int value) {
    for (long long start = clock64(); clock64() - start < 100000000;) {}
    a[threadIdx.x] = value;
}"""


@pytest.fixture
def cupy():
    return pytest.importorskip("cupy")


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


def count(array):
    kernel_for("cuda", "count")(array, 0, 0)


def grid():
    return np.arange(64, dtype=np.int32).reshape(8, 8)


def address(array):
    return array.__cuda_array_interface__["data"][0]


class OnlyInterface:
    def __init__(self, array):
        self.array, self.__cuda_array_interface__ = array, array.__cuda_array_interface__


class OldDLPack:
    def __init__(self, array):
        self.array, self.__dlpack_device__ = array, array.__dlpack_device__

    def __dlpack__(self, stream=None):
        return self.array.__dlpack__(stream=stream)


PROTOCOLS = pytest.mark.parametrize("protocol", [lambda a: a, OldDLPack, OnlyInterface])
VIEWS = pytest.mark.parametrize(
    "view", [lambda a: a, lambda a: a.T, lambda a: a[1:, 1::2], lambda a: a[::-1], lambda a: a[:0]]
)


def to_cupy(cupy, given):
    return cupy.asarray(given) if isinstance(given, OnlyInterface) else cupy.from_dlpack(given)


@PROTOCOLS
@VIEWS
def test_from_cupy(cupy, protocol, view):
    theirs, expected = cupy.asarray(grid()), grid()
    ours = cyoffload.asarray(protocol(view(theirs)))
    count(ours)
    ours += ours
    view(expected)[...] = 2 * view(expected) + 2
    assert (ours.device, ours.bytes_to_device, ours.bytes_to_host) == ("cuda:0", 0, 0)
    assert_array_equal(theirs.get(), expected)
    theirs *= 3
    assert_array_equal(ours, 3 * view(expected))


@PROTOCOLS
@VIEWS
def test_to_cupy(cupy, protocol, view):
    ours, expected = cyoffload.asarray(grid(), "cuda"), grid() + 1
    count(ours)
    theirs = to_cupy(cupy, protocol(view(ours)))
    theirs *= 2
    view(expected)[...] *= 2
    assert_array_equal(ours, expected)
    del ours
    cyoffload.asarray(grid(), "cuda")
    assert_array_equal(theirs.get(), view(expected))


@PROTOCOLS
def test_we_wait_for_the_producers_stream(cupy, protocol):
    count(cyoffload.zeros(64, np.int32))
    theirs = cupy.zeros(64, np.int32)
    with cupy.cuda.Stream(non_blocking=True):
        cupy.RawKernel(SLOW_FILL, "fill")((1,), (64,), (theirs, np.int32(5)))
        ours = cyoffload.asarray(protocol(theirs))
    count(ours)
    assert_array_equal(ours, 6)


@PROTOCOLS
def test_the_consumers_stream_waits_for_us(cupy, protocol):
    ours, fill = cyoffload.zeros(64, np.int32), cyoffload.Kernel(SLOW_FILL, "fill", "cuda")
    for value in (5, 6):
        fill(ours, value, local_size=64)
        with cupy.cuda.Stream(non_blocking=True):
            assert_array_equal(to_cupy(cupy, protocol(ours)).get(), value)


def test_later_work_on_the_default_stream_is_seen(cupy):
    theirs = cupy.zeros(64, np.int32)
    ours = cyoffload.asarray(theirs)
    cupy.RawKernel(SLOW_FILL, "fill")((1,), (64,), (theirs, np.int32(5)))
    assert_array_equal(ours, 5)


@pytest.mark.parametrize("dtype", ["?", "i1", "u2", "i8", "f2", "f4", "f8", "c8", "c16"])
def test_types(cupy, dtype):
    data = np.arange(4).astype(dtype)
    assert_array_equal(cyoffload.asarray(cupy.asarray(data)), data, strict=True)
    assert_array_equal(cupy.from_dlpack(cyoffload.asarray(data, "cuda")).get(), data, strict=True)


def test_owners_live_as_long_as_needed_and_no_longer(cupy):
    pool = cupy.get_default_memory_pool()
    gc.collect()
    before = pool.used_bytes()
    owner = OnlyInterface(cupy.arange(1000))
    alive, ours = weakref.ref(owner), cyoffload.asarray(owner)
    other = cyoffload.asarray(cupy.arange(1000))[5:]
    unused = other.__dlpack__(max_version=(1, 0))
    del owner, other
    assert alive() is not None
    assert pool.used_bytes() == before + 2 * 8192
    del ours, unused
    assert (alive(), pool.used_bytes()) == (None, before)


def test_read_only_memory_and_copies(cupy):
    owner = OnlyInterface(cupy.arange(4))
    owner.__cuda_array_interface__["data"] = address(owner), True
    ours = cyoffload.asarray(owner)
    with pytest.raises(ValueError, match="read-only"):
        ours[0] = 1
    with pytest.raises(BufferError, match="read-only"):
        ours.__dlpack__()
    with pytest.raises(ValueError, match="stream 0"):
        ours.__dlpack__(stream=0, max_version=(1, 0))
    copy = cupy.from_dlpack(ours, copy=True)
    assert address(copy) != address(owner)
    assert_array_equal(copy.get(), np.from_dlpack(ours, device="cpu"))


@pytest.mark.parametrize("dtype", ["i4,f8,i4", "u1,f2,u1"])
def test_misaligned_items_are_not_exported(dtype):
    records = cyoffload.zeros(4, dtype, "cuda")
    with pytest.raises(BufferError, match="not aligned"):
        records["f1"].__dlpack__()


def test_kernels_take_their_arrays_and_share_variables(cupy):
    source = """#include <cuda_fp16.h>
        __device__ int total;
        __global__ void add(const __half* a) { atomicAdd(&total, __half2int_rn(a[threadIdx.x])); }
        __global__ void get(int* out) { *out = total; }"""
    add, get = (cyoffload.Kernel(source, name, "cuda") for name in ("add", "get"))
    out = cupy.zeros(1, np.int32)
    add(cupy.arange(8, dtype=np.float16))
    get(out)
    assert out.item() == 28


def test_compiled_loops_run_in_their_memory_even_if_it_overlaps(cupy):
    pair = oracle.build(Path(__file__).parents[1] / "array/stepping.pyx")
    blend = pair.offloaded.blend
    expected = np.arange(2000.0 * 64).reshape(2000, 64)
    theirs = cupy.asarray(expected)
    upper, lower = cyoffload.asarray(theirs[:-1]), cyoffload.asarray(theirs[1:])
    with cyoffload.trace() as trace:
        blend(upper[:999], lower[1000:])
    [launch] = trace.launches
    assert (launch.device, launch.bytes_to_device, launch.bytes_to_host) == ("cuda:0", 0, 0)
    expected[1001:] = 0.5 * (expected[1001:] + expected[:999]) + 1
    blend(upper, lower)
    pair.oracle.blend(expected[:-1], expected[1:])
    assert_array_equal(theirs.get(), expected)


def test_a_kernel_in_another_language_misses_a_strict_pin():
    cells = np.zeros(4, np.int32)
    with (
        pytest.raises(cyoffload.OffloadError, match="language is 'opencl'"),
        cyoffload.device("cuda", strict=True),
    ):
        kernel_for("opencl", "count")(cells, 0, 0, device=None)
    assert_array_equal(cells, 1)


def test_torch(torch):
    stream = torch.cuda.Stream()
    with torch.cuda.stream(stream):
        theirs = torch.zeros(64, dtype=torch.int32, device="cuda")
        torch.cuda._sleep(100_000_000)
        theirs += 4
        ours = cyoffload.asarray(theirs)
        count(ours)
        assert torch.cuda.current_stream() == stream
    assert theirs.tolist() == [5] * 64
    made = cyoffload.asarray(grid(), "cuda")
    for tensor in (torch.from_dlpack(made.T), torch.as_tensor(made, device="cuda")):
        assert tensor.data_ptr() == address(made)
        tensor += 1
    assert_array_equal(made, grid() + 2)
    with pytest.raises(BufferError, match="no dtype"):
        cyoffload.asarray(theirs.bfloat16())
    assert cyoffload.asarray(torch.ones(2)).device == "cpu"


def test_jax():
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    jnp = pytest.importorskip("jax.numpy")
    theirs = jnp.asarray(grid()) * 2
    ours = cyoffload.asarray(theirs)
    assert address(ours) == theirs.unsafe_buffer_pointer()
    made = ours + 1
    back = jnp.from_dlpack(made)
    assert back.unsafe_buffer_pointer() == address(made)
    assert_array_equal(back, 2 * grid() + 1)


def test_numba(monkeypatch):
    monkeypatch.setattr(np, "row_stack", np.vstack, raising=False)  # Numba-CUDA still uses it.
    cuda = pytest.importorskip("numba.cuda")

    @cuda.jit
    def double(a):
        a[cuda.grid(2)] *= 2

    theirs = cuda.to_device(grid(), stream=cuda.stream())
    count(cyoffload.asarray(theirs))
    assert_array_equal(theirs.copy_to_host(), grid() + 1)
    ours = cyoffload.asarray(grid(), "cuda")
    double[1, (8, 8)](ours)
    assert_array_equal(ours, 2 * grid())


def test_pycuda_in_a_context_of_its_own():
    pytest.importorskip("pycuda")
    code = f"""if True:
        import numpy as np, pycuda.autoinit, cyoffload
        from pycuda import compiler, driver, gpuarray
        fill = compiler.SourceModule({SLOW_FILL!r}, no_extern_c=True).get_function("fill")
        theirs = gpuarray.to_gpu(np.zeros(64, np.int32))
        ours = cyoffload.asarray(theirs)
        ours += 1
        fill(theirs, np.int32(5), block=(64, 1, 1))
        ours += 1
        assert ours.bytes_to_host == 0 and (theirs.get() == 6).all()
        made = cyoffload.zeros(64, np.int32, "cuda")
        fill(np.uintp(made.__cuda_array_interface__["data"][0]), np.int32(7), block=(64, 1, 1))
        assert (np.asarray(made + ours) == 13).all()
        assert driver.Context.get_current() == pycuda.autoinit.context
    """
    subprocess.run([sys.executable, "-c", code], check=True)
