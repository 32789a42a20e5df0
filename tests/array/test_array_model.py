"""Random mixes of all that can touch an Array, beside NumPy arrays that get the same."""

import os

import numpy as np
import pytest
from array_checks import THOROUGH
from hypothesis import HealthCheck, seed, settings, stateful
from hypothesis import strategies as st
from hypothesis.stateful import invariant, precondition, rule

import cyoffload

SEED = int(os.environ.get("SEED", "8"))
SIDE, BASES = 18, 2

# Each takes a square from a base twice as wide, so any two fit, and they often overlap.
CUTS = {
    "block": lambda a, i, j: a[i : i + SIDE, j : j + SIDE],
    "turned": lambda a, i, j: a[i : i + SIDE, j : j + SIDE][::-1].T,
    "run": lambda a, i, j: a.reshape(-1)[i * SIDE + j :][: SIDE**2].reshape(SIDE, SIDE),
}
if THOROUGH:
    CUTS["sparse"] = lambda a, i, j: a[i % 2 :: 2, j % 2 :: 2][:, ::-1]

corners = st.sampled_from([0, 1, 9, SIDE])
bases = st.integers(0, BASES - 1)
views = st.tuples(bases, st.sampled_from(list(CUTS)), corners, corners)
positions = st.integers(-SIDE, SIDE - 1)
keys = st.one_of(
    st.tuples(positions, positions), positions, st.tuples(st.just(...), positions), st.just(...)
)
values = st.integers(-99, 99).map(float)


class Arrays(stateful.RuleBasedStateMachine):
    def __init__(self, module, accelerator, devices_used):
        super().__init__()
        self.module, self.devices_used = module, devices_used
        self.places = ["cpu", accelerator, accelerator]
        if THOROUGH:
            self.places += [device.name for device in cyoffload.devices()]
        self.models = list(np.random.default_rng(1).random((BASES, 2 * SIDE, 2 * SIDE)))
        self.arrays = [cyoffload.asarray(model, accelerator) for model in self.models]
        self.exports = []

    def pair(self, view):
        base, cut, *corner = view
        return CUTS[cut](self.arrays[base], *corner), CUTS[cut](self.models[base], *corner)

    def place(self, number):
        return self.places[number % len(self.places)]

    def both(self, pin, action, *chosen):
        """Returns what it gave for the Arrays, and what stock code gave for the models."""
        arrays, models = zip(*map(self.pair, chosen), strict=True)
        with cyoffload.trace() as trace:
            got = (action if pin is None else cyoffload.device(self.place(pin))(action))(*arrays)
        self.devices_used.update((launch.function, launch.device) for launch in trace.launches)
        with cyoffload.device("off"):
            return got, action(*models)

    pins = st.none() | st.integers(0, 5)

    @rule(pin=pins, source=views, into=views)
    def launch(self, pin, source, into):
        self.both(pin, self.module.blend, source, into)

    @rule(pin=pins, view=views, pulse=values)
    def launch_between_host_accesses(self, pin, view, pulse):
        got, want = self.both(pin, lambda field: self.module.inject_and_sum(field, pulse), view)
        assert got == pytest.approx(want, abs=1e-7)

    @rule(pin=pins, source=views, into=views)
    def subtract(self, pin, source, into):
        self.both(pin, lambda a, b: np.subtract(b, a, out=b), source, into)

    @rule(pin=pins, view=views, axis=st.sampled_from([0, 1]))
    def reduce(self, pin, view, axis):
        assert np.array_equal(*self.both(pin, lambda a: a.max(axis), view))

    @rule(source=views, into=views)
    def copy(self, source, into):
        self.both(None, lambda a, b: b.__setitem__(..., a), source, into)

    @rule(view=views, key=keys)
    def read(self, view, key):
        got, want = self.both(None, lambda a: a[key].tolist(), view)
        assert got == want

    @rule(view=views, key=keys, value=values, varied=st.booleans())
    def write(self, view, key, value, varied):
        model = self.pair(view)[1][key]
        data = value + np.arange(model.size).reshape(model.shape) if varied else value
        self.both(None, lambda a: a.__setitem__(key, data), view)

    @precondition(lambda self: len(self.exports) < 2)
    @rule(view=views)
    def export(self, view):
        self.exports.append(self.both(None, np.asarray, view))

    @precondition(lambda self: self.exports)
    @rule(key=keys, value=values)
    def write_through_export(self, key, value):
        for side in self.exports[-1]:
            side[key] = value

    @precondition(lambda self: self.exports)
    @rule()
    def release(self):
        self.exports.pop(0)

    @rule(base=bases, number=st.integers(0, 5))
    def move(self, base, number):
        assert self.arrays[base].to(self.place(number)).device == self.place(number)

    @rule(base=bases, pin=pins)
    def pin(self, base, pin):
        self.arrays[base].pin(None if pin is None else self.place(pin))

    @invariant()
    def exports_are_current(self):
        for exported, model in self.exports:
            assert np.array_equal(exported, model)

    # Looking after each step would leave nothing that only the device holds.
    def teardown(self):
        for array, model in zip(self.arrays, self.models, strict=True):
            np.testing.assert_array_equal(array.tolist(), model)


def test_arrays_always_match_numpy(stepping, accelerator):
    used = set()
    stateful.run_state_machine_as_test(
        seed(SEED)(lambda: Arrays(stepping, accelerator, used)),
        settings=settings(
            max_examples=300 if THOROUGH else 30,
            stateful_step_count=40,
            deadline=None,
            database=None,
            suppress_health_check=list(HealthCheck),
        ),
    )
    functions = "blend", "inject_and_sum", "subtract", "max"
    assert used >= {(function, place) for function in functions for place in ("cpu", accelerator)}
