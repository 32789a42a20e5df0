"""A folder in which to run builds, and see what they hooked."""

import json
import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]

LOOP = """\
from cython.parallel cimport prange

def triangular(int n):
    cdef int i
    cdef long total = 0
    for i in prange(n, nogil=True):
        total += i
    return total
"""


class Project:
    def __init__(self, folder):
        folder.mkdir()
        self.folder = folder
        self.report = folder.parent / "report.jsonl"
        self.environment = os.environ | {"CYOFFLOAD_REPORT": str(self.report), "CFLAGS": "-O0 -g0"}

    def write(self, name, text):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)

    def run(self, *command, status=0):
        self.report.write_text("")
        done = subprocess.run(
            command, cwd=self.folder, env=self.environment, capture_output=True, text=True
        )
        assert done.returncode == status, done.stdout + done.stderr
        return done

    def python(self, code):
        return self.run(sys.executable, "-c", code).stdout

    def hooked(self):
        """The files that the last command compiled with the hook."""
        entries = map(json.loads, self.report.read_text().splitlines())
        return sorted({Path(entry["file"]).name for entry in entries if entry["regions"]})

    def is_offloaded(self, c_file):
        return "cyoffload_region" in (self.folder / c_file).read_text()

    def call_on_opencl(self, folder, module, call):
        """What the call prints, provided that it made a launch and all ran on OpenCL."""
        return self.python(
            f"import sys; sys.path.insert(0, {folder!r})\n"
            f"import cyoffload, numpy as np; from {module} import *\n"
            "with cyoffload.device('opencl', strict=True), cyoffload.trace() as trace:\n"
            f"    {call}\n"
            "assert trace.launches"
        ).strip()

    def assert_loop_runs_on_opencl(self, folder="."):
        assert self.call_on_opencl(folder, "loop", "print(triangular(100))") == str(sum(range(100)))
