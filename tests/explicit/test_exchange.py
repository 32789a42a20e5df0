"""Exchange that needs no NVIDIA card."""

import gc
import os
import subprocess
import sys

import numpy as np
import pyopencl
import pyopencl.array
import pytest
from dialects import kernel_for
from numpy.testing import assert_array_equal

import cyoffload


@pytest.fixture(params=[device.name for device in cyoffload.devices() if device.kind == "opencl"])
def opencl(request):
    return request.param


def other_queue(opencl):
    return pyopencl.CommandQueue(pyopencl.Context([cyoffload.opencl_queue(opencl).device]))


@pytest.fixture(params=["our queue", "our context", "another context"])
def queue(request, opencl):
    ours = cyoffload.opencl_queue(opencl)
    if request.param == "our queue":
        return ours
    return pyopencl.CommandQueue(ours.context) if "our" in request.param else other_queue(opencl)


def count(array):
    kernel_for("opencl", "count")(array, 0, 0, device=None)


def overwrite(theirs, value):
    """Queued and not waited for, and with no kernel for PyOpenCL to compile."""
    pyopencl.enqueue_fill_buffer(
        theirs.queue, theirs.base_data, np.int32(value), theirs.offset, theirs.nbytes
    )


def test_a_pyopencl_array_is_shared(opencl, queue):
    theirs = pyopencl.array.to_device(queue, np.arange(128, dtype=np.int32))
    ours = cyoffload.asarray(theirs[64:])
    count(ours)
    assert (ours.device, ours.bytes_to_device, ours.bytes_to_host) == (opencl, 0, 0)
    assert_array_equal(theirs.get(), np.r_[0:64, 65:129])
    overwrite(theirs, 7)
    ours[1] = 9
    ours[2:] += cyoffload.asarray(np.ones(62, np.int32), opencl)
    assert theirs.get()[64:67].tolist() == [7, 9, 8]
    del theirs
    gc.collect()
    assert_array_equal(ours[:3], [7, 9, 8])


def test_pyopencl_shares_an_array_and_outlives_it(opencl, queue):
    ours = cyoffload.asarray(np.arange(128, dtype=np.int32), opencl)
    theirs = ours[64:].to_pyopencl(queue)
    assert theirs.context == queue.context
    overwrite(theirs, 7)
    count(ours[64:])
    assert_array_equal(ours, np.r_[0:64, [8] * 64])
    del ours
    cyoffload.asarray(np.zeros(128, np.int32), opencl)
    assert_array_equal(theirs.get(), 8)


def test_memory_that_comes_back_is_known(opencl):
    ours = cyoffload.zeros(64, np.float32, opencl)
    back = cyoffload.asarray(ours.to_pyopencl())
    with pytest.raises(ValueError, match="overlap"):
        kernel_for(opencl, "axpy")(ours[1:], back[:-1], 1, 1)


def test_a_device_that_has_not_started_takes_their_context():
    code = """if True:
        import numpy, pyopencl.array, cyoffload
        queue = pyopencl.CommandQueue(pyopencl.Context(pyopencl.get_platforms()[0].get_devices()))
        ours = cyoffload.asarray(pyopencl.array.to_device(queue, numpy.ones(3)))
        assert cyoffload.opencl_queue(ours.device).context == queue.context
    """
    subprocess.run([sys.executable, "-c", code], check=True)


def test_numpy_takes_the_host_side_through_dlpack(opencl):
    ours = cyoffload.zeros((8, 8), np.int32, opencl)
    theirs = np.from_dlpack(ours.T[::2])
    theirs[1] = 5
    count(ours)
    assert_array_equal(theirs[:2], [[1] * 8, [6] * 8])
    assert not hasattr(ours, "__cuda_array_interface__")
    ours.to_pyopencl()
    assert_array_equal(np.from_dlpack(ours), ours)
    with pytest.raises(BufferError, match="only as a copy"):
        np.from_dlpack(ours, copy=False)


@pytest.mark.parametrize("wanted", [(2, 99), (10, 0)], ids=["no such card", "ROCm"])
def test_dlpack_to_a_device_out_of_reach_is_a_buffer_error(wanted):
    with pytest.raises(BufferError, match="cannot be exported"):
        cyoffload.zeros(4).__dlpack__(max_version=(1, 0), dl_device=wanted)


def test_a_tensors_card_is_looked_for_even_when_switched_off():
    code = """if True:
        import cyoffload
        cyoffload.asarray(type("Tensor", (), {"__dlpack_device__": lambda _: (2, 99)})())
    """
    environment = {**os.environ, "CYOFFLOAD_DEVICE": "off"}
    child = subprocess.run(
        [sys.executable, "-c", code], env=environment, capture_output=True, text=True, check=False
    )
    assert "DeviceError" in child.stderr


def test_host_data_that_speaks_only_dlpack_is_copied():
    class Tensor:
        def __init__(self, data):
            self.__dlpack__, self.__dlpack_device__ = data.__dlpack__, data.__dlpack_device__

    data = np.arange(3.0)
    ours = cyoffload.asarray(Tensor(data))
    data[0] = 9
    assert_array_equal(ours, [0, 1, 2])
