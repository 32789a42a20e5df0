from pathlib import Path

import numpy as np
import oracle
import pytest
from dialects import PRELUDES, language_of

import cyoffload

ADD = """
struct Range { int first, step; };
KERNEL void add(GLOBAL double* a, float scale, struct Range terms, int turn) {
    a[ID(0, x)] = a[ID(0, x)] * scale + terms.first + terms.step * turn;
}
"""


@pytest.fixture(scope="module")
def layer():
    return oracle.load(oracle.compile_module(Path(__file__).with_name("layer.pyx"), offload=False))


def arguments_for(device):
    return device.encode(), (PRELUDES.get(language_of(device), PRELUDES["opencl"]) + ADD).encode()


def test_it_lists_the_devices(layer):
    assert layer.device_names() == [device.name for device in cyoffload.devices()]


def test_buffers_and_kernels_without_the_gil(layer, device):
    data = np.arange(100_000.0)
    expected = np.r_[0, (data[1:] * 0.5 + 5) * 0.5 + 7]
    with cyoffload.trace() as trace:
        layer.accumulate(*arguments_for(device), data, 0.5)
    np.testing.assert_array_equal(data, expected)
    [first, second] = (launch.device for launch in trace.launches)
    assert first == second
    assert first.startswith("opencl" if device == "cpu" else device)


def test_mistakes_raise(layer, accelerator):
    name, source = arguments_for(accelerator)
    data = np.zeros(8)
    with pytest.raises(TypeError, match="takes 4 arguments, but got 3"):
        layer.accumulate(name, source, data, 1, count=3)
    with pytest.raises(IndexError, match="64 bytes at offset 8 lie outside a buffer of 64"):
        layer.accumulate(name, source, data, 1, offset=8)
    with pytest.raises(cyoffload.DeviceError, match="no device 'opencl:99'"):
        layer.accumulate(b"opencl:99", source, data, 1)
