"""Plots time against size for each runner, from the JSON that a benchmark run has saved."""

import argparse
import json
import math
from collections import defaultdict
from pathlib import Path
from typing import Any

from matplotlib import rc_context
from matplotlib.figure import Figure

COLUMNS = 4
SECONDS = {1e-6: "1 µs", 1e-4: "0.1 ms", 1e-2: "10 ms", 1: "1 s"}
COUNTS = {1e2: "100", 1e4: "10k", 1e6: "1M", 1e8: "100M"}
# The scheduler's choice should lie on the lowest line, so it is drawn as rings around that one.
CHOICE: dict[str, Any] = {"linestyle": "", "marker": "o", "color": "black", "fillstyle": "none"}

Curves = dict[str, dict[int, float]]  # For each runner, the seconds at each count.


def read_curves(path: Path) -> dict[str, Curves]:
    """By workload, with the layout and checks where they are not the usual ones."""
    panels: dict[str, Curves] = defaultdict(lambda: defaultdict(dict))
    for result in json.loads(path.read_text())["results"]:
        title = result["name"] + ", strided" * (result["layout"] == "strided")
        title += ", checks on" * (result["checks"] == "on")
        if not result["error"]:
            panels[title][result["runner"]][result["count"]] = result["seconds"]
    return panels


def draw(panels: dict[str, Curves]) -> Figure:
    runners = list(dict.fromkeys(runner for curves in panels.values() for runner in curves))
    columns, rows = min(COLUMNS, len(panels)), math.ceil(len(panels) / COLUMNS)
    figure = Figure(figsize=(2.6 * columns, 2 * rows + 0.4), layout="constrained")
    lines = {}
    first = None
    for number, (title, curves) in enumerate(panels.items(), 1):
        axes = figure.add_subplot(rows, columns, number, title=title, sharex=first, sharey=first)
        first = first or axes
        for runner, curve in curves.items():
            style = CHOICE if runner == "auto" else {"color": f"C{runners.index(runner)}"}
            (lines[runner],) = axes.loglog(*zip(*sorted(curve.items()), strict=True), **style)
        # Ticks would be most of the file.
        axes.minorticks_off()
        axes.set_xticks(list(COUNTS), COUNTS.values())
        axes.set_yticks(list(SECONDS), SECONDS.values())
        axes.tick_params(bottom=False, left=False, labelleft=number % columns == 1 % columns)
    figure.legend(lines.values(), lines.keys(), loc="outside upper center", ncols=len(lines))
    return figure


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.plot", description=__doc__)
    parser.add_argument("json", type=Path)
    parser.add_argument("picture", type=Path, help="such as sizes.svg or sizes.png")
    parser.add_argument("--only", nargs="+", metavar="WORKLOAD")
    options = parser.parse_args()
    panels = read_curves(options.json)
    if options.only:
        panels = {title: panels[title] for title in options.only if title in panels}
    if not panels:
        parser.error(f"{options.json} holds no timings")
    with rc_context({"svg.fonttype": "none"}):
        draw(panels).savefig(options.picture)


if __name__ == "__main__":
    main()
