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
launches: Counter[tuple[str, str, str]] = Counter()


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_protocol() -> Iterator[None]:
    with cyoffload.trace() as trace:
        yield
    launches.update((Path(each.file).name, each.device, each.reason) for each in trace.launches)


def pytest_runtest_logreport(report: Any) -> None:
    if outcomes.get(report.nodeid, "passed") == "passed":
        outcomes[report.nodeid] = report.outcome


def pytest_sessionfinish() -> None:
    groups = [
        {"file": file, "device": device, "reason": reason, "count": count}
        for (file, device, reason), count in launches.most_common()
    ]
    Path(os.environ["LAUNCH_COUNTS"]).write_text(
        json.dumps({"outcomes": outcomes, "launches": groups})
    )
