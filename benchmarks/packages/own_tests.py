"""Runs a package's own tests under a pin."""

import json
import shlex
import shutil
from collections import Counter
from pathlib import Path
from typing import Any

from .installation import Installation

Run = dict[str, Any]  # As launch_counter.py saves it.


def run_tests(installation: Installation, pin: str) -> Run:
    # Away from the sources, which would hide the installed package.
    folder = installation.folder / "testing"
    folder.mkdir(exist_ok=True)
    if (tests := installation.source / "tests").exists():
        shutil.copytree(tests, folder / "tests", dirs_exist_ok=True)
    for name in installation.package.empty_folders:
        (folder / name).mkdir(parents=True, exist_ok=True)
    shutil.copy(Path(__file__).with_name("launch_counter.py"), folder)
    (folder / "pytest.ini").touch()
    counts = folder / "counts.json"
    counts.unlink(missing_ok=True)
    status = installation.run(
        *(installation.python, "-m", "pytest", "-q", "-p", "launch_counter"),
        *shlex.split(installation.package.tests),
        cwd=folder,
        CYOFFLOAD_DEVICE=pin,
        LAUNCH_COUNTS=str(counts),
    )
    if status not in (0, 1):  # 1 means that tests failed, which may happen with stock too.
        raise RuntimeError(f"pytest ended with status {status}; see {installation.folder / 'log'}")
    return json.loads(counts.read_text())


def changed_outcomes(run: Run, stock: Run) -> list[str]:
    return [test for test, was in stock["outcomes"].items() if run["outcomes"].get(test) != was]


def print_run(pin: str, run: Run, stock: Run) -> None:
    outcomes = Counter(run["outcomes"].values())
    elsewhere = [group for group in run["launches"] if not group["device"].startswith(pin)]
    total, missed = (sum(g["count"] for g in groups) for groups in (run["launches"], elsewhere))
    print(
        f"pinned to {pin}: {', '.join(f'{count} {name}' for name, count in outcomes.items())}; "
        f"{total - missed} of {total} launches ran there"
    )
    for test in changed_outcomes(run, stock):
        print(f"    DIFFERS from the original loops: {test}")
    for group in elsewhere:
        reason = group["reason"].partition("\n")[0]
        print(
            f"{group['count']:6} x {group['file']}:{group['line']} on {group['device']}: {reason}"
        )
