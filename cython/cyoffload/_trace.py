"""Where launches ran, and what they took."""

import json
import os
import threading
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from . import _runtime

# What a span can be, with its label, in the order of the runtime's `Activity`.
ACTIVITIES = {
    "prepare": "driver start, compiling",
    "upload": "upload",
    "kernel": "kernel, queued or running",
    "download": "download",
    "cpu": "CPU work",
}


@dataclass(frozen=True)
class Launch:
    """One run of a region."""

    file: str
    line: int
    function: str
    device: str  # A device's name, or "stock" for a loop left to Cython.
    reason: str  # Why it ran there, or how, when that is not what was asked for; else empty.
    seconds: float
    predicted_seconds: float  # 0 when nothing was predicted.
    bytes_to_device: int
    bytes_to_host: int
    iterations: int  # 0 when the runtime never looked at the loop.
    thread_cap: int  # From `num_threads=` or OpenMP, if it held threads back; else 0.
    start: float = 0.0  # In seconds since the trace was made.


@dataclass(frozen=True)
class Span:
    """A stretch of one kind of work. Those of a launch may overlap."""

    activity: str  # "prepare", "upload", "kernel", "download" or "cpu"
    start: float  # In seconds since the trace was made.
    seconds: float


class Trace:
    """The launches of a `with` block. It prints as a table, and a notebook draws its timeline."""

    def __init__(self) -> None:
        self._launches: list[Launch] = []
        self._spans: list[Span] = []
        self._id: int | None = None
        self._began = time.monotonic()

    def __enter__(self) -> "Trace":
        return self._open(other_threads=threading.current_thread() is threading.main_thread())

    def _open(self, other_threads: bool) -> "Trace":
        if self._id is not None:
            raise RuntimeError("this trace is already open")
        self._id = _runtime.open_trace(other_threads)
        return self

    def __exit__(self, *_: object) -> None:
        if self._id is not None:
            opened, self._id = self._id, None
            self._add(*_runtime.read_trace(opened, close=True))

    @property
    def launches(self) -> list[Launch]:
        """Those that have finished so far, in that order."""
        self._catch_up()
        return self._launches

    @property
    def spans(self) -> list[Span]:
        """What the time went on, in the order of finishing."""
        self._catch_up()
        return self._spans

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes Chrome's trace format, which Perfetto and chrome://tracing open.

        A name that ends in .html gets the timeline and table that a notebook shows.
        """
        from .display import chrome, markup

        if Path(path).suffix.lower() == ".html":
            text = markup.page("cyoffload trace", self._repr_html_())
        else:
            text = json.dumps(chrome.document(self.launches, self.spans))
        Path(path).write_text(text)

    def __repr__(self) -> str:
        from .display import table

        return table.as_text(self.launches) if self.launches else "no launches"

    def _repr_html_(self) -> str:
        from .display import markup, table, timeline

        launches, spans = self.launches, self.spans
        drawing = timeline.draw(launches, spans) if launches or spans else ""
        return markup.fragment([drawing, table.as_html(launches) if launches else repr(self)])

    def _catch_up(self) -> None:
        if self._id is not None:
            self._add(*_runtime.read_trace(self._id, close=False))

    def _add(self, launches: list[dict[str, Any]], spans: list[tuple[int, float, float]]) -> None:
        activities = list(ACTIVITIES)
        self._launches += [
            Launch(**fields | {"start": fields["start"] - self._began}) for fields in launches
        ]
        self._spans += [
            Span(activities[activity], start - self._began, end - start)
            for activity, start, end in spans
        ]


def trace() -> Trace:
    """Records the launches of a `with` block.

    A trace sees its own thread. One on the main thread also sees each thread that has no trace of
    its own, such as a thread pool's workers.
    """
    return Trace()
