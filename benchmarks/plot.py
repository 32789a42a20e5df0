"""Plots time against size for each runner, from the JSON that a benchmark run has saved."""

import argparse
import json
import math
from collections import defaultdict
from pathlib import Path
from typing import Any

from matplotlib import rc_context
from matplotlib.figure import Figure

COLUMNS = 3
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
    figure = Figure(figsize=(3.6 * columns, 3 * rows + 0.4), layout="constrained")
    lines = {}
    for number, (title, curves) in enumerate(panels.items(), 1):
        axes = figure.add_subplot(rows, columns, number)
        axes.set(title=title, xlabel="size", ylabel="seconds")
        for runner, curve in curves.items():
            style = CHOICE if runner == "auto" else {"color": f"C{runners.index(runner)}"}
            (lines[runner],) = axes.loglog(*zip(*sorted(curve.items()), strict=True), **style)
    figure.legend(lines.values(), lines.keys(), loc="outside upper center", ncols=len(lines))
    return figure


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.plot", description=__doc__)
    parser.add_argument("json", type=Path)
    parser.add_argument("picture", type=Path, help="such as sizes.svg or sizes.png")
    options = parser.parse_args()
    if not (panels := read_curves(options.json)):
        parser.error(f"{options.json} holds no timings")
    with rc_context({"svg.fonttype": "none"}):
        draw(panels).savefig(options.picture)


if __name__ == "__main__":
    main()
