"""Parts of another library's array that overlap, and are shared one by one."""

from pathlib import Path

import numpy as np
import oracle
import pyopencl.array
import pytest
from children import python_in
from numpy.testing import assert_array_equal

import cyoffload

TESTS = Path(__file__).parents[1]
STEPPING = TESTS / "array/stepping.pyx"
# The stand-in's memory is the host's, so a NumPy array can pose as a CUDA array.
PREAMBLE = """
import ctypes
import weakref
from pathlib import Path
import numpy as np
import cyoffload
from loading import load

class OnCard:
    def __init__(self, array):
        self.array = array
        self.__cuda_array_interface__ = array.__array_interface__

def shared(array):
    return cyoffload.asarray(OnCard(array))

ctypes.CDLL("libcuda.so.1").cuInit(0)
stock, ours = load(Path("{stock}")).blend, load(Path("{ours}")).blend
theirs = np.arange(400.0 * 8).reshape(400, 8)
expected = theirs.copy()
"""


@pytest.fixture(scope="module")
def with_fake_card(tmp_path_factory):
    folder = tmp_path_factory.mktemp("driver")
    source = TESTS / "runtime/device/fake_cuda.cpp"
    oracle.run(["c++", "-std=c++20", "-shared", "-fPIC", source, "-o", folder / "libcuda.so.1"])
    pair = oracle.build(STEPPING)
    run = python_in(
        TESTS, PREAMBLE.format(stock=pair.oracle.__file__, ours=pair.offloaded.__file__)
    )
    return lambda code: run(code, LD_LIBRARY_PATH=str(folder))


def test_a_loop_sees_its_own_writes_through_another_cuda_part(with_fake_card):
    with_fake_card("""
        s = np.s_
        for parts in [
            (s[:-1], s[1:]),
            (s[:300], s[:]),
            (s[7:300], s[2:]),
            (s[50:], s[:390], s[395:]),
            (s[:200], s[300:], s[100:350]),
        ]:
            for order in (parts, parts[::-1]):
                arrays = dict(zip(map(str, order), [shared(theirs[part]) for part in order]))
                for source, target in [(a, b) for a in parts for b in parts if a != b]:
                    rows = min(len(theirs[source]), len(theirs[target]))
                    with cyoffload.device("cpu"):  # The stand-in runs no kernels.
                        ours(arrays[str(source)], arrays[str(target)][:rows])
                    stock(expected[source], expected[target][:rows])
                    assert np.array_equal(theirs, expected), (order, source, target)
                del arrays
    """)


def test_overlapping_cuda_parts_are_launched_in_place_and_then_let_go(with_fake_card):
    with_fake_card("""
        owner = OnCard(theirs[:-1])
        upper, lower = cyoffload.asarray(owner), shared(theirs[1:])
        with cyoffload.trace() as trace:
            ours(upper[:199], lower[200:])
            upper.pin("cpu")
            ours(upper[:199], lower[200:])
        first, second = trace.launches
        assert (first.device, first.bytes_to_device, first.bytes_to_host) == ("cuda:0", 0, 0)
        assert second.device == "cpu"
        owner = weakref.ref(owner)
        del upper
        assert owner() is None
    """)


def test_a_loop_sees_its_own_writes_through_another_sub_buffer():
    pair, queue = oracle.build(STEPPING), cyoffload.opencl_queue()
    expected = np.arange(40.0 * 128).reshape(40, 128)
    theirs = pyopencl.array.to_device(queue, expected)

    def rows_from(first):
        part = theirs.base_data.get_sub_region(first * expected.strides[0], expected[1:].nbytes)
        return cyoffload.asarray(pyopencl.array.Array(queue, (39, 128), np.float64, data=part))

    with cyoffload.trace() as trace:
        pair.offloaded.blend(rows_from(0), rows_from(1))
    assert [launch.device for launch in trace.launches] == ["stock"]
    pair.oracle.blend(expected[:-1], expected[1:])
    assert_array_equal(theirs.get(), expected)
