"""What the tests of Array share."""

import contextlib
import os

import numpy as np
import oracle

import cyoffload

# Each new kernel takes PoCL a fifth of a second, so by default only a sample is compiled.
THOROUGH = bool(os.environ.get("THOROUGH"))


@contextlib.contextmanager
def runs_on(device):
    """At least one launch, and all of them there."""
    with cyoffload.trace() as trace:
        yield trace
    assert {launch.device for launch in trace.launches} == {device}, repr(trace)


@contextlib.contextmanager
def moves(array, to_device, to_host):
    before = np.array([array.bytes_to_device, array.bytes_to_host])
    yield
    assert [array.bytes_to_device, array.bytes_to_host] == list(
        np.add(before, (to_device, to_host))
    )


def assert_matches(got, want, ulps=0):
    """An Array where NumPy gives an array, and the same scalar type where it gives a scalar."""
    assert type(got) is (cyoffload.Array if isinstance(want, np.ndarray) else type(want))
    oracle.assert_same(got, want, ulps)


class Integer:
    """Like Sage's: no `int`, but it has `__index__`."""

    def __init__(self, value):
        self.value = value

    def __index__(self):
        return self.value
