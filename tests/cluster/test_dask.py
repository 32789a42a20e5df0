import os
import runpy
import sys
import time
from pathlib import Path
from unittest import mock

import numpy as np
import oracle
import pytest
from distributed import Client

import cyoffload
import cyoffload.dask
from cyoffload.notebook import cells

EXAMPLE = Path(__file__).parents[2] / "examples" / "dask"
LOOPBACK = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
TWO_DEVICES = {"OCL_ICD_VENDORS": "/etc/OpenCL/vendors/pocl.icd", "POCL_DEVICES": "pthread pthread"}

CELL = """
from cython cimport floating
from cython.parallel import prange

def total(const floating[:] values):
    cdef Py_ssize_t i
    cdef double result = 0
    for i in prange(values.shape[0], nogil=True):
        result += values[i]
    return result
"""


def load(library):
    sys.modules["heat"] = module = oracle.load(library)
    return module


@pytest.fixture(scope="module", autouse=True)
def _own_environment():
    """Dask sets OMP_NUM_THREADS=1 in this process, which later tests' children would inherit."""
    with mock.patch.dict(os.environ):
        yield


@pytest.fixture(scope="module")
def heat():
    """The example's module, from a file that no other process could import."""
    yield load(oracle.compile_module(EXAMPLE / "heat.pyx", offload=True))
    del sys.modules["heat"]


@pytest.fixture(scope="module")
def client(heat):
    with Client(n_workers=2, threads_per_worker=2, env=TWO_DEVICES, **LOOPBACK) as client:
        cyoffload.dask.prepare(client, heat)
        yield client


def devices_used(client, heat):
    """Runs a task on each worker, pinned to OpenCL."""
    plate = np.random.default_rng(0).random((30, 40))
    pinned = cyoffload.device("opencl", strict=True)(heat.diffuse)
    with cyoffload.dask.trace(client) as traces:
        for address in client.nthreads():
            result = client.submit(pinned, plate, 3, workers=address, pure=False).result()
            oracle.assert_same(result, heat.diffuse(plate, 3))
    return {
        address: [launch.device for launch in trace.launches] for address, trace in traces.items()
    }


def test_each_worker_has_its_own_device_and_a_successor_inherits_it(client, heat):
    before = devices_used(client, heat)
    assert sorted(before.values()) == [["opencl:0"] * 3, ["opencl:1"] * 3]

    victim = min(before, key=before.get)
    client.run(os._exit, 1, workers=[victim], on_error="ignore")
    deadline = time.monotonic() + 60
    while victim in client.nthreads():
        assert time.monotonic() < deadline
        time.sleep(0.05)
    client.wait_for_workers(2, timeout=60)
    after = devices_used(client, heat)
    (successor,) = after.keys() - before.keys()
    before[successor] = before.pop(victim)
    assert after == before


def test_a_function_of_a_notebook_cell_runs_on_workers(client):
    total = cyoffload.device("opencl", strict=True)(cells.load("", CELL).total)
    with cyoffload.dask.trace(client) as traces:
        results = client.gather(client.map(total, [np.arange(100.0), np.ones(7, np.float32)]))
    assert results == [4950, 7]
    assert sum(len(trace.launches) for trace in traces.values()) == 2


def test_a_trace_is_closed_when_its_block_raises(client, heat):
    with pytest.raises(ValueError, match="dimensions"), cyoffload.dask.trace(client) as traces:
        client.submit(heat.diffuse, np.ones((5, 5)), 2).result()
        client.submit(heat.diffuse, np.ones(5), 2).result()
    assert sum(len(trace.launches) for trace in traces.values()) == 2
    still_open = client.run(lambda: len(sys.modules["cyoffload.dask"]._open_traces))
    assert set(still_open.values()) == {0}


def test_a_new_build_replaces_the_one_that_workers_have(client, heat, tmp_path):
    def describe():
        return sys.modules["heat"].diffuse.__doc__

    rebuilt = tmp_path / "heat-rebuilt.so"
    rebuilt.write_bytes(Path(heat.__file__).read_bytes().replace(b"are held", b"are HELD"))
    cyoffload.dask.prepare(client, load(rebuilt))
    assert ["are HELD" in text for text in client.run(describe).values()] == [True, True]
    sys.modules["heat"] = heat
    cyoffload.dask.prepare(client, heat)
    assert ["are held" in text for text in client.run(describe).values()] == [True, True]


def test_workers_in_one_process_list_each_launch_once(heat):
    with Client(n_workers=2, processes=False, protocol="tcp", **LOOPBACK) as client:
        cyoffload.dask.prepare(client, heat)
        with cyoffload.dask.trace(client) as traces:
            client.gather(client.map(heat.diffuse, [np.ones((5, 5))] * 4, range(4)))
    assert [len(trace.launches) for trace in traces.values()] == [0 + 1 + 2 + 3]


def test_what_cannot_be_sent_is_refused(client, heat):
    with pytest.raises(TypeError, match="expected a compiled module"):
        cyoffload.dask.prepare(client, heat.diffuse)
    with pytest.raises(ValueError, match="install that on the workers"):
        cyoffload.dask.prepare(client, np.random.mtrand)
    with pytest.raises(TypeError, match="Client first"):
        cyoffload.dask.prepare(heat)


def test_the_example_survives_the_loss_of_a_worker(heat, capsys):
    runpy.run_path(str(EXAMPLE / "on_cluster.py"))["main"]()
    printed = capsys.readouterr().out
    victim = printed.split()[1].rstrip(",")
    assert printed.count(victim) == 1  # It gave no trace.
    assert "heat.pyx:12" in printed
    assert printed.endswith("bit for bit.\n")
