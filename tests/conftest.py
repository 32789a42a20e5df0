"""Fixtures for every test folder. This file's folder is on the path, so `import oracle` works."""

import os
import tempfile

import numpy as np
import pytest

# Before the runtime loads, so that no test sees a user's pins, kernels or history.
_cache = tempfile.TemporaryDirectory(prefix="cyoffload-tests-")
os.environ["CYOFFLOAD_CACHE_DIR"] = _cache.name
os.environ.pop("CYOFFLOAD_DEVICE", None)


@pytest.fixture
def random():
    return np.random.default_rng(2)


def pytest_generate_tests(metafunc):
    """`device` is the name of each device in turn, and `accelerator` of each but the CPU."""
    for fixture, skipped in (("device", None), ("accelerator", "cpu")):
        if fixture in metafunc.fixturenames:
            metafunc.parametrize(fixture, [name for name in _device_names() if name != skipped])


def _device_names():
    import cyoffload

    devices = cyoffload.devices()
    if not any(device.kind == "opencl" for device in devices):
        pytest.fail(f"the tests need OpenCL; install PoCL: {cyoffload.device_problems()}")
    return [device.name for device in devices]
