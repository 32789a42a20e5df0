"""Run this with the Python of a Sage that has cyoffload installed. Sage is too large for CI."""

import sys
import tempfile
from pathlib import Path

from sage.repl.interpreter import get_test_shell

SOURCE = """\
from cysignals.signals cimport sig_check
from cython.parallel cimport prange
{cimports}
def {name}(double[::1] a, double factor):
    cdef Py_ssize_t i
    for i in prange(a.shape[0], nogil=True):
        sig_check()
        a[i] = factor * i
"""
SAGES_OWN = "from sage.rings.integer cimport Integer"

shell = get_test_shell()
sys.excepthook = sys.__excepthook__  # The shell's own would wait for a key.


def run(cell):
    shell.run_cell(cell)
    if not shell.last_execution_succeeded:
        sys.exit(f"This cell failed:\n{cell}")


def check(name):
    """Sage's preparser makes an Integer or a RealNumber of each literal."""
    run(f"""
a = numpy.zeros(1000)
with cyoffload.device("opencl", strict=True), cyoffload.trace() as trace:
    {name}(a, 0.5)
print(trace)
assert [launch.device for launch in trace.launches] == ["opencl:0"]
assert a[999] == 999 / 2
""")


run("%load_ext cyoffload\nimport cyoffload, numpy")

run("%%cython\n" + SOURCE.format(name="by_sages_magic", cimports=SAGES_OWN))
check("by_sages_magic")

run(f"cython({SOURCE.format(name='by_call', cimports='')!r})")
check("by_call")

with tempfile.TemporaryDirectory() as folder:
    Path(folder, "loop.pyx").write_text(SOURCE.format(name="by_load", cimports=""))
    run(f"load({folder!r} + '/loop.pyx')")
check("by_load")

run("%%cyoffload\n" + SOURCE.format(name="by_our_magic", cimports=""))
check("by_our_magic")

run("""
assert type(3) is Integer and isinstance(0.5, sage.rings.real_mpfr.RealNumber)
with cyoffload.device("opencl", strict=True), cyoffload.trace() as trace:
    b = cyoffload.zeros((2, 3), float)
    b[1, 0:2] = 1.5
    b[0, -1] = 4
    c = 2 * b + 0.5 * b - b / 2 + b^2 + (1 / 4) * b
    by_call(b[0], 3)
print(trace)
assert {launch.device for launch in trace.launches} == {"opencl:0"}
assert c.dtype == float and cyoffload.empty(5, float).shape == (5,)
assert numpy.asarray(c).tolist() == [[0, 0, 25], [5.625, 5.625, 0]]
assert b[0, 2] == 6
""")
print("cyoffload works in Sage.")
