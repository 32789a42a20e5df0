"""Where launches ran, and what they took."""

import html
import threading
from collections import defaultdict
from dataclasses import dataclass

from . import _runtime

_HEADINGS = (
    "region",
    "function",
    "device",
    "launches",
    "ms",
    "predicted ms",
    "to device",
    "to host",
)
_TEXT_COLUMNS = 3  # The rest are numbers.
_MOST_REASONS = 3  # For one row.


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


class Trace:
    """The launches of a `with` block. It prints as a table, summed by region and device."""

    def __init__(self) -> None:
        self._launches: list[Launch] = []
        self._id: int | None = None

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
            self._launches += [Launch(**fields) for fields in _runtime.close_trace(opened)]

    @property
    def launches(self) -> list[Launch]:
        """Those that have finished so far, in that order."""
        if self._id is not None:
            self._launches += [Launch(**fields) for fields in _runtime.read_trace(self._id)]
        return self._launches

    def __repr__(self) -> str:
        rows = self._rows()
        if not rows:
            return "no launches"
        table = [(_HEADINGS, []), *rows]
        widths = [max(len(cells[i]) for cells, _ in table) for i in range(len(_HEADINGS))]
        lines = []
        for cells, notes in table:
            aligned = (
                cell.ljust(width) if column < _TEXT_COLUMNS else cell.rjust(width)
                for column, (cell, width) in enumerate(zip(cells, widths, strict=True))
            )
            lines.append("  ".join(aligned))
            lines += [f"    {line}" for note in notes for line in note.splitlines()]
        return "\n".join(lines)

    def _repr_html_(self) -> str:
        return f"<pre>{html.escape(repr(self))}</pre>"

    def _rows(self) -> list[tuple[tuple[str, ...], list[str]]]:
        groups = defaultdict(list)
        for launch in self.launches:
            groups[f"{launch.file}:{launch.line}", launch.function, launch.device].append(launch)
        return [((*key, *_sums(group)), _notes(group)) for key, group in groups.items()]


def trace() -> Trace:
    """Records the launches of a `with` block.

    A trace sees its own thread. One on the main thread also sees each thread that has no trace of
    its own, such as a thread pool's workers.
    """
    return Trace()


def _sums(launches: list[Launch]) -> tuple[str, ...]:
    predicted = sum(launch.predicted_seconds for launch in launches)
    return (
        str(len(launches)),
        f"{1e3 * sum(launch.seconds for launch in launches):.3f}",
        f"{1e3 * predicted:.3f}" if predicted else "-",
        _size(sum(launch.bytes_to_device for launch in launches)),
        _size(sum(launch.bytes_to_host for launch in launches)),
    )


def _notes(launches: list[Launch]) -> list[str]:
    reasons = dict.fromkeys(launch.reason for launch in launches if launch.reason)
    caps = sorted({launch.thread_cap for launch in launches if launch.thread_cap})
    capped = [f"host threads capped at {', '.join(map(str, caps))}"] if caps else []
    return [*list(reasons)[:_MOST_REASONS], *capped]


def _size(count: int) -> str:
    for unit, scale in (("GB", 1e9), ("MB", 1e6), ("kB", 1e3)):
        if count >= scale:
            return f"{count / scale:.1f} {unit}"
    return f"{count} B" if count else "-"
