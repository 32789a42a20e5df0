"""A line that counts the seconds of a long wait."""

import os
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from IPython import get_ipython
from IPython.display import DisplayHandle

from .. import _runtime

_PATIENCE = 1.0  # Seconds of waiting that pass in silence.
_TICK = 0.25


def _count(what: str, waiting: Callable[[], bool], done: threading.Event) -> None:
    if os.name == "posix":  # Sage's handlers jump to the main thread's stack, so must not run here.
        signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
    since, shown, output = time.monotonic(), "", DisplayHandle()
    while True:
        ended = done.wait(_TICK)
        if ended or not waiting():
            since = time.monotonic()
        seconds = time.monotonic() - since
        line = f"cyoffload: {what}, {seconds:.0f} s" if seconds >= _PATIENCE else ""
        if line != shown:
            if hasattr(get_ipython(), "kernel"):  # A saved notebook would keep each line of text.
                (output.update if shown else output.display)({"text/plain": line}, raw=True)
                output = output if line else DisplayHandle()
            else:
                print(f"\r{line.ljust(len(shown))}\r", end="", flush=True)
            shown = line
        if ended:
            return


@contextmanager
def shown(what: str, waiting: Callable[[], bool] = lambda: True) -> Iterator[None]:
    """Shows the line whenever `waiting` has held for a while, and rubs it out afterwards."""
    done = threading.Event()
    counter = threading.Thread(target=_count, args=(what, waiting, done), daemon=True)
    counter.start()
    try:
        yield
    finally:
        done.set()
        counter.join()


@contextmanager
def of_drivers(shell: Any) -> Iterator[None]:
    """Has each cell of a shell show when a driver is starting, or compiling a kernel."""
    cell = ExitStack()
    handlers = {
        "pre_run_cell": lambda _: cell.enter_context(
            shown("preparing a device", _runtime.drivers_busy)
        ),
        "post_run_cell": lambda _: cell.close(),
    }
    with ExitStack() as registered, cell:
        for event, handler in handlers.items():
            shell.events.register(event, handler)
            registered.callback(shell.events.unregister, event, handler)
        yield
