"""A runner is a pin of cyoffload's, or a peer. Each turns a case into a call to be timed."""

import importlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

import cyoffload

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
    function = getattr(peer, case.workload.function)
    arguments = {name: plain(value) for name, value in arguments.items()}
    if runner in GPU_PEERS:
        return OnDevice(peer, function, case.workload, arguments)
    return partial(function, *arguments.values())


def prepare_resident(case: Case, runner: str, arguments: Arguments, pool: bool) -> Any:
    if runner in GPU_PEERS:
        return prepare(case, runner, arguments, pool)
    function = case.function("offload_pool" if pool else "offload")
    return OnDevice(Arrays(runner), function, case.workload, arguments)


@dataclass
class Arrays:
    """What a GPU peer's module offers, for cyoffload's Arrays on one device."""

    device: str
    synchronize = staticmethod(cyoffload.synchronize)

    def zeros_like(self, host: np.ndarray) -> cyoffload.Array:
        return cyoffload.zeros(host.shape, host.dtype, device=self.device)

    def upload(self, host: np.ndarray, device: cyoffload.Array) -> None:
        device[...] = host

    def download(self, device: cyoffload.Array, host: np.ndarray) -> None:
        host[...] = np.asarray(device)


class OnDevice:
    """Calls a function with only the copies that it needs, into memory allocated beforehand."""

    def __init__(self, peer: Any, function: Any, workload: Workload, host: Arguments) -> None:
        self.peer, self.function, self.host = peer, function, host
        arrays = [name for name, value in host.items() if isinstance(value, np.ndarray)]
        self.device = host | {name: peer.zeros_like(host[name]) for name in arrays}
        self.uploads = [name for name in arrays if name not in workload.outputs]
        self.landings = {name: np.ascontiguousarray(host[name]) for name in workload.written}

    def __call__(self) -> Any:
        for name in self.uploads:
            self.peer.upload(np.ascontiguousarray(self.host[name]), self.device[name])
        result = self.function(*self.device.values())
        for name, landing in self.landings.items():
            self.peer.download(self.device[name], landing)
            if landing is not self.host[name]:
                self.host[name][...] = landing
        return result

    def without_copies(self) -> None:
        self.function(*self.device.values())
        self.peer.synchronize()
