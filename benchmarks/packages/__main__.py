"""Rebuilds real packages with `cyoffload wrap`, and says what became of their loops."""

import argparse
import json
import statistics
import sys
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from ..cases import FOLDER
from .catalogue import GSTOOLS, PACKAGES, Package
from .installation import Installation
from .loops import gpu_share, print_loops, read_loops
from .own_tests import changed_outcomes, print_run, run_tests


def parse_options() -> argparse.Namespace:
    def absolute(text: str) -> Path:
        return Path(text).absolute()

    parser = argparse.ArgumentParser("python -m benchmarks.packages", description=__doc__)
    add = parser.add_argument
    add("packages", nargs="*", default=list(PACKAGES), help=f"default: {' '.join(PACKAGES)}")
    add("--sdists", type=absolute, help="where sdists are looked for, and else downloaded to")
    add("--folder", type=absolute, default=FOLDER / "packages", help="where builds are kept")
    add("--cflags", default="-O3", help="write as --cflags=-O0, which builds much faster")
    add("--test", nargs="+", default=[], metavar="PIN", help="run the packages' own tests")
    add("--summate", nargs="?", type=int, const=10**6, metavar="POINTS", help="time gstools")
    add("--json", type=Path, help="where results are saved")
    options = parser.parse_args()
    if unknown := set(options.packages) - set(PACKAGES):
        parser.error(f"unknown package {', '.join(unknown)}; choose from {', '.join(PACKAGES)}")
    return options


def install(package: Package, options: argparse.Namespace, *, offload: bool) -> Installation:
    folder = options.folder / (package.name + ("" if offload else "-stock"))
    installation = Installation(package, folder)
    installation.install(options.sdists or options.folder, options.cflags, offload=offload)
    return installation


def time_summate(offloaded: Installation, options: argparse.Namespace) -> dict[str, Any]:
    def run(installation: Installation) -> Any:
        script, result = Path(__file__).with_name("summate.py"), installation.folder / "summate.npz"
        installation.must_run(installation.python, script, str(options.summate), result)
        return np.load(result)

    stock, ours = run(install(GSTOOLS, options, offload=False)), run(offloaded)
    if not np.allclose(ours["field"], stock["field"], rtol=0, atol=1e-10):
        raise RuntimeError("summate differs from stock Cython's")
    stock_seconds, seconds = min(stock["times"]), min(ours["times"])
    print(
        f"summate, {options.summate:,} points: OpenMP build {stock_seconds * 1e3:.1f} ms; "
        f"cyoffload {seconds * 1e3:.1f} ms on {ours['devices'][-1]}, "
        f"{stock_seconds / seconds:.1f}x (first call {ours['times'][0] * 1e3:.0f} ms)"
    )
    return {"stock": stock["times"].tolist(), "cyoffload": ours["times"].tolist()}


def examine(package: Package, options: argparse.Namespace, record: dict[str, Any]) -> None:
    installation = install(package, options, offload=True)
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
    if options.summate and package is GSTOOLS:
        record["summate_seconds"] = time_summate(installation, options)


def main() -> int:
    options = parse_options()
    records: list[dict[str, Any]] = []
    for package in map(PACKAGES.__getitem__, options.packages):
        print(f"\n== {package.name} {package.version} ==", flush=True)
        records.append({"name": package.name, "version": package.version})
        try:
            examine(package, options, records[-1])
        except RuntimeError as error:
            print(f"FAILED: {error}")
            records[-1]["error"] = str(error)
    if shares := [record["gpu_share"] for record in records if "gpu_share" in record]:
        print(f"\nTaken for a GPU, packages weighted equally: {statistics.mean(shares):.0%}")
    if options.json:
        options.json.write_text(json.dumps(records, indent=1))
    return int(any("error" in record for record in records))


if __name__ == "__main__":
    sys.exit(main())
