"""summate.py POINTS RESULT: times gstools' `summate` with 1,000 modes, in its own environment."""

import sys
import time

import numpy as np
from gstools_cython.field import summate

import cyoffload

rng = np.random.default_rng(0)
modes, weights = rng.normal(size=(3, 1000)), rng.normal(size=(2, 1000))
points = rng.uniform(0, 100, (3, int(sys.argv[1])))

times: list[float] = []
while len(times) < 2 or sum(times[1:]) < 1:
    with cyoffload.trace() as trace:
        start = time.perf_counter()
        field = summate(modes, *weights, points)
        times.append(time.perf_counter() - start)
np.savez(sys.argv[2], field=field, times=times, devices=[each.device for each in trace.launches])
