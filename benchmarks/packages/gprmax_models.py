"""Runs whole gprMax models under each pin, and compares their outputs with the original loops'.

Run this file with the Python of the environment that `python -m benchmarks.packages gprMax` made.
"""

import argparse
import functools
import tempfile
import time
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any
from unittest.mock import patch

import gprMax
import h5py
import numpy as np
from gprMax.grid.fdtd_grid import FDTDGrid
from gprMax.pml import PML
from gprMax.solvers import Solver

import cyoffload

# Lengths are in metres.
GROUND = """
#domain: 1 1 1
#material: 6 0.01 1 0 soil
#waveform: ricker 1 {frequency} pulse
#hertzian_dipole: y 0.45 0.5 0.55 pulse
#rx: 0.55 0.5 0.55
#rx: 0.5 0.45 0.4
#box: 0 0 0 1 1 0.5 soil
#sphere: 0.5 0.5 0.35 0.08 pec
"""
LAYER = "#pml_cfs: constant forward 0 0 constant forward 1 1 quartic forward 0 {sigma}\n"
DEBYE = "#add_dispersion_debye: 2 3 1e-9 1 1e-8 soil\n"
LORENTZ = "#add_dispersion_lorentz: 1 3 1e8 1e7 soil\n"
MIRROR = "#symmetry_boundary: x0 pmc\n"
MODELS = {
    "ground": GROUND,
    "multipole-pml": GROUND + "#pml_formulation: MRIPML\n" + 2 * LAYER.replace("1 1", "0.5 0.5"),
    "second-order-pml": GROUND + LAYER + LAYER.replace("0 0", "1 1"),
    "debye": GROUND + DEBYE,
    "lorentz": GROUND + LORENTZ,
    "mirror": GROUND + MIRROR,
    "mirror-debye": GROUND + MIRROR + DEBYE,
    "mirror-lorentz": GROUND + MIRROR + LORENTZ,
    "plane-wave": GROUND.partition("#hertzian")[0]
    + "#plane_wave_vector: 0.3 0.3 0.3 0.7 0.7 0.7 1 0 0 90 pulse\n"
    + "#sphere: 0.5 0.5 0.5 0.1 soil\n#rx: 0.35 0.5 0.5\n",
    "fractal": GROUND
    + "#soil_peplinski: 0.5 0.5 2 2.66 0.001 0.25 loam\n"
    + "#fractal_box: 0 0 0 1 1 0.3 1.5 1 1 1 5 loam bed 1\n",
}

# The methods that allocate what the solver's loops use, and the attributes that they set.
ALLOCATIONS = [
    (FDTDGrid, "initialise_geometry_arrays", "ID"),
    (FDTDGrid, "initialise_field_arrays", "Ex Ey Ez Hx Hy Hz"),
    (FDTDGrid, "initialise_std_update_coeff_arrays", "updatecoeffsE updatecoeffsH"),
    (FDTDGrid, "initialise_dispersive_arrays", "Tx Ty Tz"),
    (FDTDGrid, "initialise_dispersive_update_coeff_array", "updatecoeffsdispersive"),
    (PML, "initialise_field_arrays", "EPhi1 EPhi2 HPhi1 HPhi2"),
    (PML, "calculate_update_coeffs", "ERA ERB ERE ERF HRA HRB HRE HRF"),
]


class Run:
    """One simulation. Its figures leave out the first third of the time steps."""

    def __init__(self, text: str, pin: str, use_arrays: bool) -> None:
        self.arrays: list[Any] = []
        solve = Solver.solve
        with ExitStack() as stack:
            for owner, method, names in ALLOCATIONS * use_arrays:
                allocate = self.as_arrays(getattr(owner, method), names.split())
                stack.enter_context(patch.object(owner, method, allocate))
            stack.enter_context(
                patch.object(
                    Solver, "solve", lambda solver, steps: solve(solver, self.watch(steps))
                )
            )
            stack.enter_context(cyoffload.device(pin))
            model = Path(stack.enter_context(tempfile.TemporaryDirectory()), "model.in")
            model.write_text(text)
            gprMax.run(inputfile=model, log_level=40, hide_progress_bars=True)
            with h5py.File(model.with_suffix(".h5")) as output:
                self.fields = np.array([rx[name] for rx in output["rxs"].values() for name in rx])

    def as_arrays(self, method: Any, names: list[str]) -> Any:
        @functools.wraps(method)
        def allocate(owner: Any, *arguments: Any, **options: Any) -> None:
            method(owner, *arguments, **options)
            for name in names:
                self.arrays.append(cyoffload.asarray(getattr(owner, name)))
                setattr(owner, name, self.arrays[-1])

        return allocate

    def watch(self, iterator: Iterable[int]) -> Iterator[int]:
        warming, timed, traced = (part.tolist() for part in np.array_split(list(iterator), 3))
        yield from warming
        cyoffload.synchronize()
        moved, start = self.moved_by_arrays(), time.perf_counter()
        yield from timed
        cyoffload.synchronize()
        self.seconds = (time.perf_counter() - start) / len(timed)
        self.bytes_by_arrays = (self.moved_by_arrays() - moved) / len(timed)
        with cyoffload.trace() as trace:  # Not timed, as a trace waits for each launch.
            yield from traced
        self.launches = trace.launches
        by_launches = sum(each.bytes_to_device + each.bytes_to_host for each in self.launches)
        self.bytes_by_launches = by_launches / len(traced)

    def moved_by_arrays(self) -> int:
        return sum(array.bytes_to_device + array.bytes_to_host for array in self.arrays)


def report(label: str, run: Run, stock: Run) -> None:
    print(
        f"  {label:16}{run.seconds * 1e3:9.2f} ms a step {stock.seconds / run.seconds:6.2f}x; "
        f"bytes a step: {run.bytes_by_launches:,.0f} in launches"
        + (f", {run.bytes_by_arrays:,.0f} of Arrays in all" if run.arrays else "")
    )
    places = Counter((each.device, each.reason.partition("\n")[0]) for each in run.launches)
    for (device, reason), count in places.most_common(4):
        print(f"{count:12} launches on {device}  {reason}".rstrip(), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--models", nargs="+", choices=MODELS, default=list(MODELS))
    add("--pins", nargs="*", default=["cpu"], metavar="PIN", help="run with NumPy arrays")
    add("--arrays", nargs="+", default=[], metavar="PIN", help="run with cyoffload.Array")
    add("--cells", type=int, default=40, help="along each side")
    add("--steps", type=int, default=60)
    options = parser.parse_args()
    cell = 1 / options.cells
    grid = f"#dx_dy_dz: {cell} {cell} {cell}\n#time_window: {options.steps}\n"
    for name in options.models:
        text = grid + MODELS[name].format(frequency=4e6 / cell, sigma=2e-3 / cell)
        stock = Run(text, "off", use_arrays=False)
        if not np.any(stock.fields):
            raise SystemExit("The wave has not reached a receiver: raise --steps.")
        print(f"{name}: the original loops take {stock.seconds * 1e3:.2f} ms a step")
        for use_arrays, pins in ((True, options.arrays), (False, options.pins)):
            for pin in pins:
                run = Run(text, pin, use_arrays)
                np.testing.assert_array_equal(run.fields, stock.fields)
                report(pin + ", Arrays" * use_arrays, run, stock)


if __name__ == "__main__":
    main()
