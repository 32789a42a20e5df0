"""A trace in Chrome's Trace Event format, which Perfetto and chrome://tracing open."""

from dataclasses import asdict
from typing import Any

from .._trace import ACTIVITIES, Launch, Span


def document(launches: list[Launch], spans: list[Span]) -> dict[str, Any]:
    tracks: dict[str, list[dict[str, Any]]] = {}
    for launch in launches:
        event = _event(launch, f"{launch.function}:{launch.line}", "launch")
        tracks.setdefault(f"launches on {launch.device}", []).append(
            event | {"args": asdict(launch)}
        )
    for span in spans:
        label = ACTIVITIES[span.activity]
        tracks.setdefault(label, []).append(_event(span, label, span.activity))

    events = [{"ph": "M", "pid": 1, "name": "process_name", "args": {"name": "cyoffload"}}]
    rows = [(name, row) for name, track in tracks.items() for row in _without_overlaps(track)]
    for number, (name, row) in enumerate(rows, start=1):
        title = {"ph": "M", "name": "thread_name", "args": {"name": name}}
        events += [event | {"pid": 1, "tid": number} for event in [title, *row]]
    return {"traceEvents": events, "displayTimeUnit": "ms"}


def _event(timed: Launch | Span, name: str, category: str) -> dict[str, Any]:
    times = {"ts": 1e6 * timed.start, "dur": 1e6 * timed.seconds}
    return {"ph": "X", "name": name, "cat": category, **times}


def _without_overlaps(events: list[dict[str, Any]]) -> list[list[dict[str, Any]]]:
    """Viewers drop events of one row that overlap without nesting."""
    rows: list[list[dict[str, Any]]] = []
    for event in sorted(events, key=lambda event: event["ts"]):
        row = next((row for row in rows if row[-1]["ts"] + row[-1]["dur"] <= event["ts"]), None)
        if row is None:
            rows.append([event])
        else:
            row.append(event)
    return rows
