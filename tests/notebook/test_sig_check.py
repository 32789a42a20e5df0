"""Loops that call the `sig_check` of cysignals, as Sage's code does."""

import os
import subprocess
import sys

SOURCE = """\
from cysignals.signals cimport sig_check
from cython.parallel cimport prange

def total(long n):
    cdef long i, sum = 0
    for i in prange(n, nogil=True):
        sig_check()
        sum += i * i % 7
    return sum
"""

# Importing cysignals replaces the process's signal handlers.
PROGRAM = """\
import cyoffload, pytest
from cysignals.alarm import AlarmInterrupt, alarm
from checked import total

for threads in (1, 2):
    cyoffload._runtime.set_thread_limit(threads)
    with cyoffload.device("cpu"), cyoffload.trace() as trace, pytest.raises(AlarmInterrupt):
        alarm(0.05)
        total(10**12)  # It would outlast the test.
    assert [launch.device for launch in trace.launches] == ["cpu"]
for device in ("cpu", "opencl"):
    with cyoffload.device(device, strict=True):
        assert total(100_000) == sum(i * i % 7 for i in range(100_000))
"""


def test_such_a_loop_is_offloaded_and_an_interrupt_stops_it(tmp_path):
    (tmp_path / "checked.pyx").write_text(SOURCE)
    options = {"cwd": tmp_path, "env": os.environ | {"CFLAGS": "-O1 -g0"}, "check": True}
    subprocess.run(["cyoffload", "build", "checked.pyx"], **options)
    subprocess.run([sys.executable, "-c", PROGRAM], timeout=120, **options)
