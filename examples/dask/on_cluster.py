"""A stencil on a Dask cluster that loses a worker. First run `cyoffload build heat.pyx`."""

import os

import dask.array as da
import heat
import numpy as np
from distributed import Client, wait

import cyoffload.dask

STEPS = 8  # Between exchanges of the blocks' edges, which must therefore be as many cells deep.


def advance(plate: da.Array, rounds: int) -> da.Array:
    for _ in range(rounds):
        plate = plate.map_overlap(
            heat.diffuse, steps=STEPS, depth=STEPS, boundary="none", meta=np.empty((0, 0))
        )
    return plate


def main() -> None:
    start = np.random.default_rng(0).random((600, 900))
    with Client(n_workers=2, threads_per_worker=1, dashboard_address="127.0.0.1:0") as client:
        cyoffload.dask.prepare(client, heat)
        halfway = advance(da.from_array(start, chunks=300), rounds=2).persist()
        wait(halfway)

        # Dask computes the lost blocks again, and starts a worker in place of this one.
        victim, blocks = max(client.has_what().items(), key=lambda held: len(held[1]))
        print(f"Ending {victim}, which holds {len(blocks)} of {halfway.npartitions} blocks.")
        with cyoffload.dask.trace(client) as traces:
            client.run(os._exit, 1, workers=[victim], on_error="ignore")
            result = advance(halfway, rounds=2).compute()

    for address, trace in traces.items():
        print(f"\n{address}\n{trace}")
    np.testing.assert_array_equal(result, heat.diffuse(start, 4 * STEPS))
    print("\nThe result equals that of one process, bit for bit.")


if __name__ == "__main__":
    main()
