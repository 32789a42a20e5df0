"""What became of a package's loops, from the report of its build."""

import json
import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

# The reasons that mean BLAS, C++, Python or C whose source cannot be seen.
OUT_OF_REACH = re.compile(r"source is not visible|Python object|the GIL|C\+\+")


@dataclass
class Loop:
    file: str
    line: int
    devices: list[str]
    reason: str

    @property
    def for_gpu(self) -> bool:
        return any(device != "cpu" for device in self.devices)

    @property
    def in_reach(self) -> bool:
        return self.for_gpu or not OUT_OF_REACH.search(self.reason)


def read_loops(report: Path) -> list[Loop]:
    """A loop of a fused function counts once, and as its worst specialisation fared."""
    entries = map(json.loads, report.read_text().splitlines())
    latest = {entry["file"]: entry["regions"] for entry in entries}
    regions = [region for each in latest.values() for region in each if region["kind"] == "prange"]
    loops = {
        (region["file"], region["line"]): Loop(
            Path(region["file"]).name,
            region["line"],
            region["devices"],
            region["reason"].partition("\n")[0],
        )
        for region in sorted(regions, key=lambda region: -len(region["devices"]))
    }
    return [loops[place] for place in sorted(loops)]


def gpu_share(loops: list[Loop]) -> float:
    return sum(loop.for_gpu for loop in loops) / max(1, sum(loop.in_reach for loop in loops))


def print_loops(loops: list[Loop]) -> None:
    print(
        f"{len(loops)} loops found, {sum('cpu' in loop.devices for loop in loops)} taken for the "
        f"CPU, {sum(loop.for_gpu for loop in loops)} for a GPU: {gpu_share(loops):.0%} of the "
        f"{sum(loop.in_reach for loop in loops)} that call no BLAS, C++, Python or opaque C"
    )
    rest = [loop for loop in loops if not loop.for_gpu]
    for reason, count in Counter(loop.reason for loop in rest).most_common():
        first = next(loop for loop in rest if loop.reason == reason)
        print(f"{count:6} x {reason} ({first.file}:{first.line})")
