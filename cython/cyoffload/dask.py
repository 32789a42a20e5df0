"""Runs compiled functions on the workers of a `dask.distributed` cluster."""

import hashlib
import itertools
import sys
import sysconfig
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.machinery import EXTENSION_SUFFIXES, ExtensionFileLoader
from pathlib import Path
from types import ModuleType

from distributed import Client, Scheduler, SchedulerPlugin, Worker, WorkerPlugin

from . import _runtime
from ._side_by_side import import_module
from ._trace import Trace

__all__ = ["prepare", "trace"]


def prepare(client: Client, *modules: ModuleType) -> None:
    """Gives each worker its own GPU and a copy of each compiled module, also workers that join.

    Modules that are installed on the workers, and notebook cells, need not be named.
    """
    _check_blocking(client)
    copies = [_ModuleCopy(module) for module in modules]
    client.register_plugin(_SeatDealer())
    client.register_plugin(_SeatTaker())
    for copy in copies:
        client.run_on_scheduler(_import_on_scheduler, copy)
        client.register_plugin(_ImportOnWorker(copy))


@contextmanager
def trace(client: Client) -> Iterator[dict[str, Trace]]:
    """Records the workers' launches. When the block ends, the dict has a trace for each address."""
    _check_blocking(client)
    name = f"cyoffload-trace-{uuid.uuid4().hex}"
    client.register_plugin(_Tracer(name))
    traces: dict[str, Trace] = {}
    try:
        yield traces
    finally:
        # A worker that dies now takes its trace along, and must not cost the others'.
        replies = client.run(_close_trace, name, on_error="ignore")
        traces.update(sorted(reply for reply in replies.items() if reply[1] is not None))
        client.unregister_worker_plugin(name)


def _check_blocking(client: Client) -> None:
    if not isinstance(client, Client):
        raise TypeError(f"expected a dask.distributed Client first, not {client!r}")
    if client.asynchronous:
        raise TypeError("cyoffload.dask needs a blocking Client, not one with asynchronous=True")


class _SeatDealer(SchedulerPlugin):
    """Numbers the worker processes of each host. A new one gets the lowest number that is free."""

    name = "cyoffload-seats"
    idempotent = True

    async def start(self, scheduler: Scheduler) -> None:
        self.scheduler = scheduler
        self.seats: dict[str, int] = {}
        scheduler.handlers["cyoffload_seat"] = self.deal

    def deal(self, address: str) -> int:
        workers = self.scheduler.workers
        self.seats = {other: seat for other, seat in self.seats.items() if other in workers}
        asker = workers[address]
        by_process = {
            workers[other].pid: seat
            for other, seat in self.seats.items()
            if workers[other].host == asker.host
        }
        free = next(seat for seat in itertools.count() if seat not in by_process.values())
        self.seats[address] = by_process.get(asker.pid, free)
        return self.seats[address]


class _SeatTaker(WorkerPlugin):
    name = "cyoffload-seat"
    idempotent = True

    async def setup(self, worker: Worker) -> None:
        _runtime.take_seat(await worker.scheduler.cyoffload_seat(address=worker.address))


class _ModuleCopy:
    def __init__(self, module: ModuleType) -> None:
        loader = getattr(module, "__loader__", None)
        if not isinstance(loader, ExtensionFileLoader):
            raise TypeError(f"expected a compiled module, not {module!r}")
        self.name = module.__name__
        if "." in self.name:
            raise ValueError(f"{self.name} is part of a package: install that on the workers")
        file = Path(loader.path)
        self.suffix, self.library = "".join(file.suffixes), file.read_bytes()
        self.digest = hashlib.sha256(self.library).hexdigest()
        vars(module)["__cyoffload_digest__"] = self.digest

    def import_in(self, folder: str) -> None:
        if getattr(sys.modules.get(self.name), "__cyoffload_digest__", None) == self.digest:
            return
        if self.suffix not in EXTENSION_SUFFIXES:
            raise ImportError(
                f"{self.name}{self.suffix} was built for another Python or processor than the "
                f"cluster's, which loads {EXTENSION_SUFFIXES[0]}. Install it there instead."
            )
        # A folder of its own, since an earlier build may still be running.
        stem = Path(tempfile.mkdtemp(dir=folder), self.name)
        stem.with_suffix(sysconfig.get_config_var("EXT_SUFFIX")).write_bytes(self.library)
        sys.modules[self.name] = module = import_module(stem)
        vars(module)["__cyoffload_digest__"] = self.digest


def _import_on_scheduler(copy: _ModuleCopy, dask_scheduler: Scheduler) -> None:
    """The scheduler unpickles tasks too."""
    copy.import_in(dask_scheduler.local_directory)


class _ImportOnWorker(WorkerPlugin):
    def __init__(self, copy: _ModuleCopy) -> None:
        self.copy, self.name = copy, f"cyoffload-module-{copy.name}"

    def setup(self, worker: Worker) -> None:
        self.copy.import_in(worker.local_directory)


# Workers that share a process share one trace, so that each launch is listed once.
_open_traces: dict[str, Trace] = {}


class _Tracer(WorkerPlugin):
    def __init__(self, name: str) -> None:
        self.name = name

    def setup(self, worker: Worker) -> None:
        if self.name not in _open_traces:
            _open_traces[self.name] = Trace()._open(other_threads=True)

    def teardown(self, worker: Worker) -> None:
        _close_trace(self.name)


def _close_trace(name: str) -> Trace | None:
    if (opened := _open_traces.pop(name, None)) is not None:
        opened.__exit__()
    return opened
