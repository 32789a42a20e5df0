"""A runner is a pin of cyoffload's, or a peer. Each turns a case into a call to be timed."""

import importlib
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from .arrays import plain
from .cases import Case
from .workloads import Arguments, Workload

PEER_MODULES = {"numba": "numba_cpu", "numba-cuda": "numba_cuda", "cupy": "cupy_gpu"}
CPU_PEERS = ("stock", "numba")
GPU_PEERS = ("numba-cuda", "cupy")
PEERS = (*CPU_PEERS, "serial", *GPU_PEERS)


def way_of_building(case: Case, runner: str, pool: bool) -> str | None:
    """The build of the Cython source that the runner calls, if any."""
    if runner in PEER_MODULES:
        return None
    if runner == "serial" or (runner == "stock" and case.workload.races):
        return "oracle"
    if runner == "stock":
        return "stock"
    return "offload_pool" if pool else "offload"


def prepare(case: Case, runner: str, arguments: Arguments, pool: bool) -> Callable[[], Any]:
    if way := way_of_building(case, runner, pool):
        return partial(case.function(way), *arguments.values())
    peer = importlib.import_module(f".peers.{PEER_MODULES[runner]}", __package__)
    arguments = {name: plain(value) for name, value in arguments.items()}
    if runner in GPU_PEERS:
        return host_to_host(peer, case.workload, arguments)
    return partial(getattr(peer, case.workload.function), *arguments.values())


def host_to_host(peer: Any, workload: Workload, host: Arguments) -> Callable[[], Any]:
    """Calls a GPU peer with only the copies that it needs, into memory allocated beforehand."""
    function = getattr(peer, workload.function)
    arrays = [name for name, value in host.items() if isinstance(value, np.ndarray)]
    device = host | {name: peer.zeros_like(host[name]) for name in arrays}
    uploads = [name for name in arrays if name not in workload.outputs]
    landings = {name: np.ascontiguousarray(host[name]) for name in workload.written}

    def call() -> Any:
        for name in uploads:
            peer.upload(np.ascontiguousarray(host[name]), device[name])
        result = function(*device.values())
        for name, landing in landings.items():
            peer.download(device[name], landing)
            if landing is not host[name]:
                host[name][...] = landing
        return result

    return call
