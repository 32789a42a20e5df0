"""Rebuilds real packages with `cyoffload wrap`, and says what became of their loops."""

import argparse
import json
import statistics
import subprocess
import sys
from dataclasses import asdict
from pathlib import Path
from typing import Any

from .catalogue import PACKAGES, Package
from .installation import Installation
from .loops import gpu_share, print_loops, read_loops
from .options import add_packages, known_pin, make_parser
from .own_tests import changed_outcomes, print_run, run_tests


def parse_options() -> argparse.Namespace:
    parser = make_parser("benchmarks.packages", __doc__)
    add_packages(parser, PACKAGES)
    add = parser.add_argument
    add("--over-wheel", action="store_true", help="rebuild only the modules that hold loops")
    add("--test", nargs="+", type=known_pin, default=[], metavar="PIN", help="run their own tests")
    add("--json", type=Path, help="where results are saved")
    return parser.parse_args()


def examine(package: Package, options: argparse.Namespace, record: dict[str, Any]) -> None:
    installation = Installation(package, options.folder, over_wheel=options.over_wheel)
    installation.install(options.sdists, options.cflags)
    loops = read_loops(installation.report)
    print_loops(loops)
    record |= {"loops": [asdict(loop) for loop in loops], "gpu_share": gpu_share(loops)}
    if options.test and package.tests:
        stock = run_tests(installation, "off")
        record["tests"] = runs = {}
        for pin in options.test:
            runs[pin] = run_tests(installation, pin)
            print_run(pin, runs[pin], stock)
        if any(changed_outcomes(run, stock) for run in runs.values()):
            raise RuntimeError("some tests do not end as they do with the original loops")


def main() -> int:
    options = parse_options()
    records: list[dict[str, Any]] = []
    for package in map(PACKAGES.__getitem__, options.packages):
        print(f"\n== {package.name} {package.version} ==", flush=True)
        records.append({"name": package.name, "version": package.version})
        try:
            examine(package, options, records[-1])
        except (RuntimeError, subprocess.CalledProcessError) as error:
            print(f"FAILED: {error}")
            records[-1]["error"] = str(error)
    if shares := [record["gpu_share"] for record in records if "gpu_share" in record]:
        print(f"\nTaken for a GPU, packages weighted equally: {statistics.mean(shares):.0%}")
    if options.json:
        options.json.write_text(json.dumps(records, indent=1))
    return int(any("error" in record for record in records))


if __name__ == "__main__":
    sys.exit(main())
