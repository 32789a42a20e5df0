"""A pytest plugin that saves each test's outcome, and where its launches ran."""

import json
import os
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest

import cyoffload

outcomes: dict[str, str] = {}
launches: Counter[tuple[str, int, str]] = Counter()
reasons: dict[tuple[str, int, str], str] = {}  # One for each, though specialisations may differ.


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_protocol() -> Iterator[None]:
    with cyoffload.trace() as trace:
        yield
    for launch in trace.launches:
        key = Path(launch.file).name, launch.line, launch.device
        launches[key] += 1
        reasons[key] = reasons.get(key) or launch.reason


def pytest_runtest_logreport(report: Any) -> None:
    if outcomes.get(report.nodeid, "passed") == "passed":
        outcomes[report.nodeid] = report.outcome


def pytest_sessionfinish() -> None:
    groups = [
        dict(zip(("file", "line", "device"), key, strict=True), reason=reasons[key], count=count)
        for key, count in launches.most_common()
    ]
    Path(os.environ["LAUNCH_COUNTS"]).write_text(
        json.dumps({"outcomes": outcomes, "launches": groups})
    )
