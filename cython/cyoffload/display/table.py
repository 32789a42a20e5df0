"""Launches, summed by region and device."""

from collections import defaultdict
from xml.etree.ElementTree import Element

from .._trace import Launch
from .markup import tag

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


def by_region(launches: list[Launch]) -> dict[tuple[str, str, str], list[Launch]]:
    """The keys are a place in the source, a function and a device."""
    groups = defaultdict(list)
    for launch in launches:
        groups[f"{launch.file}:{launch.line}", launch.function, launch.device].append(launch)
    return groups


def as_text(launches: list[Launch]) -> str:
    table = [(_HEADINGS, []), *_rows(launches)]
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


def as_html(launches: list[Launch]) -> Element:
    def row(kind: str, cells: tuple[str, ...]) -> Element:
        names = [kind] * _TEXT_COLUMNS + [f"{kind}.number"] * (len(cells) - _TEXT_COLUMNS)
        return tag("tr", *map(tag, names, cells))

    table = tag("table", row("th", _HEADINGS))
    for cells, notes in _rows(launches):
        table.append(row("td", cells))
        table.extend(tag("tr", tag("td.note", note, colspan=len(cells))) for note in notes)
    return table


def size(count: int) -> str:
    for unit, scale in (("GB", 1e9), ("MB", 1e6), ("kB", 1e3)):
        if count >= scale:
            return f"{count / scale:.1f} {unit}"
    return f"{count} B" if count else "-"


def _rows(launches: list[Launch]) -> list[tuple[tuple[str, ...], list[str]]]:
    return [((*key, *_sums(group)), _notes(group)) for key, group in by_region(launches).items()]


def _sums(launches: list[Launch]) -> tuple[str, ...]:
    predicted = sum(launch.predicted_seconds for launch in launches)
    return (
        str(len(launches)),
        f"{1e3 * sum(launch.seconds for launch in launches):.3f}",
        f"{1e3 * predicted:.3f}" if predicted else "-",
        size(sum(launch.bytes_to_device for launch in launches)),
        size(sum(launch.bytes_to_host for launch in launches)),
    )


def _notes(launches: list[Launch]) -> list[str]:
    reasons = dict.fromkeys(launch.reason for launch in launches if launch.reason)
    caps = sorted({launch.thread_cap for launch in launches if launch.thread_cap})
    capped = [f"host threads capped at {', '.join(map(str, caps))}"] if caps else []
    return [*list(reasons)[:_MOST_REASONS], *capped]
