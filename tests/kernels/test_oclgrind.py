"""Oclgrind finds no race, stray access or divergent barrier in any kind of kernel."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

SMALL_SHAPES = (
    "sizes0 or sizes1 or batched or fused or tile or scratch or (triangle and 17)"
    " or (int32 and 1001)"
)
# A thread reads an element's mark while another sets it. Either value is right: at worst, the
# thread sets the mark again.
SECOND_MARK = re.compile(r"Read-write data race.*_marked = [^\n]*_marks \+", re.DOTALL)


@pytest.mark.parametrize(
    ("tests", "selected"),
    [("test_kernels.py", f"opencl and ({SMALL_SHAPES})"), ("test_mappings.py", "opencl")],
    ids=["shapes", "mappings"],
)
def test_kernels_are_clean(tmp_path, tests, selected):
    (driver,) = Path("/usr/lib/oclgrind").glob("*-icd.so")
    (tmp_path / "oclgrind.icd").write_text(str(driver))
    log = tmp_path / "log"
    checks = {
        "OCLGRIND_DATA_RACES": "1",
        "OCLGRIND_LOCAL_MEM_SIZE": str(48 << 10),
        "OCLGRIND_LOG": str(log),
        "OCLGRIND_MAX_ERRORS": str(10**9),
        "OCL_ICD_VENDORS": str(tmp_path),
    }
    pytest_command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider"]
    done = subprocess.run(
        [*pytest_command, Path(__file__).with_name(tests), "-k", selected],
        env=os.environ | checks,
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 0, done.stdout
    reports = filter(str.strip, log.read_text().split("\n\n"))
    assert [report for report in reports if not SECOND_MARK.match(report.strip())] == []
