"""A trace as a drawing: a lane for each region on each device, then one for each activity."""

import math
from collections.abc import Iterator
from typing import NamedTuple
from xml.etree.ElementTree import Element

from .._trace import ACTIVITIES, Launch, Span
from .markup import tag
from .table import by_region

# In the units of the drawing, which scales as a whole.
_LABELS, _WIDTH, _MARGIN, _LANE = 230, 720, 30, 24
_LONGEST_LABEL = 34


class _Bar(NamedTuple):
    start: float
    seconds: float
    hint: str


class _Lane(NamedTuple):
    label: str
    bars: dict[str, list[_Bar]]  # By their style.


def draw(launches: list[Launch], spans: list[Span]) -> Element:
    lanes = [*_region_lanes(launches), *_activity_lanes(spans)]
    events: list[Launch | Span] = [*launches, *spans]
    origin = min(event.start for event in events)
    length = max(event.start + event.seconds for event in events) - origin or 1e-6
    height = len(lanes) * _LANE
    drawing = tag("svg", viewBox=f"0 0 {_LABELS + _WIDTH + _MARGIN} {height + 44}", role="img")
    for row, lane in enumerate(lanes):
        top = row * _LANE
        label = lane.label if len(lane.label) <= _LONGEST_LABEL else f"…{lane.label[-32:]}"
        drawing.append(_text(label, _LABELS - 8, top + 15, "end"))
        drawing.append(tag("rect.lane", x=_LABELS, y=top + 1, width=_WIDTH, height=_LANE - 2))
        for style, bars in lane.bars.items():
            y, thickness = (top + 18, 3) if style == "predicted" else (top + 3, 14)
            for left, right, hint in _merged(bars, origin, _WIDTH / length):
                shape = {"x": f"{_LABELS + left:.1f}", "width": f"{right - left:.1f}"}
                drawing.append(
                    tag(f"rect.{style}", tag("title", hint), y=y, height=thickness, **shape)
                )
    drawing.extend(_axis(length, height))
    key = "A launch's bar is the time that it took; the line under it is the time predicted."
    drawing.append(_text(key, _LABELS, height + 38, "start"))
    return drawing


def _region_lanes(launches: list[Launch]) -> Iterator[_Lane]:
    for (place, function, device), group in by_region(launches).items():
        actual, predicted = [], []
        for launch in group:
            hint = f"{place} on {device}: {1e3 * launch.seconds:.3f} ms"
            if launch.predicted_seconds:
                hint += f", predicted {1e3 * launch.predicted_seconds:.3f} ms"
                predicted.append(_Bar(launch.start, launch.predicted_seconds, hint))
            actual.append(_Bar(launch.start, launch.seconds, hint))
        label = f"{function}:{group[0].line}" if group[0].line else function
        yield _Lane(f"{label} on {device}", {"launch": actual, "predicted": predicted})


def _activity_lanes(spans: list[Span]) -> Iterator[_Lane]:
    for activity, label in ACTIVITIES.items():
        bars = [
            _Bar(span.start, span.seconds, f"{label}: {1e3 * span.seconds:.3f} ms")
            for span in spans
            if span.activity == activity
        ]
        if bars:
            yield _Lane(label, {activity: bars})


def _merged(bars: list[_Bar], origin: float, scale: float) -> Iterator[tuple[float, float, str]]:
    """Joins bars too thin to tell apart, so that a million launches make a small drawing."""
    runs: list[tuple[float, float, str, int]] = []
    for bar in sorted(bars):
        left = (bar.start - origin) * scale
        # A hairline is left between launches that follow each other closely.
        right = min(left + max(bar.seconds * scale - 0.5, 0.8), _WIDTH + _MARGIN)
        if runs and left < runs[-1][1]:
            first, last, hint, count = runs[-1]
            runs[-1] = (first, max(last, right), hint, count + 1)
        else:
            runs.append((left, right, bar.hint, 1))
    for left, right, hint, count in runs:
        yield left, right, hint if count == 1 else f"{hint}; and {count - 1} more"


def _axis(length: float, height: int) -> Iterator[Element]:
    power = 10 ** math.floor(math.log10(length / 8))
    step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= length / 8)
    unit, scale = ("s", 1) if length >= 2 else ("ms", 1e3) if length >= 2e-3 else ("µs", 1e6)
    for tick in range(int(length / step) + 1):
        x = round(_LABELS + _WIDTH * tick * step / length, 1)
        yield tag("line.grid", x1=x, x2=x, y1=0, y2=height + 4)
        yield _text(f"{tick * step * scale:g} {unit}", x, height + 17, "middle")


def _text(text: str, x: float, y: float, anchor: str) -> Element:
    return tag("text", text, x=x, y=y, **{"text-anchor": anchor})
