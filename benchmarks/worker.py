"""A process that runs jobs one at a time, and is replaced after any failure."""

import multiprocessing
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from typing import Any, TypeVar

Result = TypeVar("Result")


def new_process() -> ProcessPoolExecutor:
    return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))


class Worker:
    def __init__(self) -> None:
        self.process = new_process()

    def run(self, job: Callable[..., Result], *arguments: Any) -> Result:
        try:
            return self.process.submit(job, *arguments).result()
        except Exception:
            # A failed kernel can spoil the CUDA context for everything after it.
            self.close()
            self.process = new_process()
            raise

    def close(self) -> None:
        self.process.shutdown()


def run_in_new_process(job: Callable[..., Result], *arguments: Any) -> Result:
    with new_process() as process:
        return process.submit(job, *arguments).result()
