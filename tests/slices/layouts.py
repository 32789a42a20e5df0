"""Random views into one pool of bytes, so that they may overlap and their gaps can be checked."""

import os

import numpy as np

import cyoffload


class Pool:
    """With `crowded`, views often overlap."""

    def __init__(self, random, dtype, crowded):
        self.random, self.crowded = random, crowded
        self.items = random.uniform(1, 120, 1 << 15).astype(dtype)
        self.next = 0

    def view(self, shape, *, repeats=True, stretched=True):
        """Axes are permuted, spaced, reversed, stretched from 1, or given a stride of 0."""
        random = self.random
        shape = [1 if stretched and random.random() < 0.15 else extent for extent in shape]
        strides, span = [0] * len(shape), 1
        is_plain = random.random() < 0.3
        for axis in range(len(shape))[::-1] if is_plain else random.permutation(len(shape)):
            step = 1 if is_plain else random.choice([1, 1, 1, 2, -1, -2, *[0] * repeats])
            strides[axis] = int(step) * span
            span *= max(abs(step) * shape[axis], 1)
        start = int(random.integers(4 if self.crowded else 1)) + self.next
        self.next += 0 if self.crowded else span
        start += sum(-s * max(n - 1, 0) for s, n in zip(strides, shape, strict=True) if s < 0)
        size = self.items.itemsize
        return np.ndarray(
            shape, self.items.dtype, self.items, start * size, [s * size for s in strides]
        )

    def twin(self, view):
        """A copy of the pool, and this view of it."""
        items = self.items.copy()
        offset = view.ctypes.data - self.items.ctypes.data
        return items, np.ndarray(view.shape, view.dtype, items, offset, view.strides)


def layouts_for(pin):
    """On an accelerator each layout is a new kernel to compile. The variable asks for more."""
    return int(os.environ.get("CYOFFLOAD_TEST_LAYOUTS", 2 if ":" in pin else 150))


def random_shape(random, rank):
    longest = {1: 700, 2: 40, 3: 9}[rank]
    return [
        int(random.choice([0, 1, 2, 3, *random.integers(longest, size=12)])) for _ in range(rank)
    ]


def run_on(device, function, *arguments):
    """Its result and its launches, all of which must have run on the device."""
    with cyoffload.device(device), cyoffload.trace() as trace:
        result = function(*arguments)
    expected = "stock" if device == "off" else device
    assert {launch.device for launch in trace.launches} == {expected}, repr(trace)
    return result, trace.launches
