"""`%%cyoffload`, in an IPython shell of this process."""

import os
import pickle
import re
import subprocess
import sys
import time

import pytest
from IPython.core.interactiveshell import InteractiveShell
from IPython.utils.capture import capture_output

import cyoffload
from cyoffload.notebook import progress

CELL = """\
%%cyoffload -n sums -c=-O0 -c "-DOFFSET=(1 + 1)" -a --device OpenCL --explain
from cython.parallel cimport prange
cdef extern from *:
    int OFFSET

def total(int n):  # <script>alert("$1")</script>
    cdef int i
    cdef long total = OFFSET
    for i in prange(n, nogil=True):
        total += i
    return total

def broken():
    raise KeyError(0)
"""


@pytest.fixture(scope="module")
def shell(tmp_path_factory):
    shell = InteractiveShell.instance(ipython_dir=str(tmp_path_factory.mktemp("ipython")))
    shell.run_line_magic("load_ext", "cyoffload")
    yield shell
    shell.run_line_magic("unload_ext", "cyoffload")
    assert shell.find_cell_magic("cyoffload") is None
    shell.restore_sys_module_state()
    InteractiveShell.clear_instance()


@pytest.fixture
def run(shell, monkeypatch):
    monkeypatch.chdir("/")  # Above the cache, as a notebook in the home folder is.

    def run(cell, succeeds=True):
        with capture_output() as captured:
            result = shell.run_cell(cell)
        assert result.success == succeeds, captured.stdout + captured.stderr
        return captured

    return run


def test_a_cell_runs_on_its_device_and_the_trace_gives_its_line(run, shell):
    run(CELL)
    with cyoffload.trace() as trace:
        assert shell.user_ns["total"](100) == 2 + sum(range(100))
    (launch,) = trace.launches
    assert launch.device.startswith("opencl")
    assert launch.file == "sums.pyx"
    assert "in prange" in CELL.splitlines()[launch.line - 1]


def test_a_cell_is_explained_and_annotated(run):
    explained, annotated = (output.data for output in run(CELL).outputs)
    assert "sums.pyx:9: prange in total: can run on cpu, opencl, cuda" in explained["text/plain"]
    assert "&lt;script&gt;" in explained["text/html"]
    assert "Yellow lines" in annotated["text/html"]


def test_only_an_edited_cell_is_built_again(run, shell, monkeypatch):
    run(CELL)
    edited = run(CELL.replace("+= i", "+= 2 * i").replace(" --explain", ""))
    assert "1 loop can run on cpu, opencl, cuda" in edited.stdout
    assert shell.user_ns["total"](100) == 2 + 2 * sum(range(100))
    monkeypatch.delattr(subprocess, "Popen")
    run(CELL)
    assert shell.user_ns["total"](100) == 2 + sum(range(100))


def test_an_edit_to_a_file_that_a_cell_uses_builds_it_again(run, shell, monkeypatch, tmp_path):
    def value_with(number):
        (tmp_path / "numbers_used.pxd").write_text(f"cdef enum:\n    NUMBER = {number}\n")
        run('%%cyoffload -c=-O0\ninclude "part.pxi"\n')
        return shell.user_ns["value"]

    monkeypatch.chdir(tmp_path)
    (tmp_path / "part.pxi").write_text("from numbers_used cimport NUMBER\nvalue = NUMBER\n")
    assert [value_with(1), value_with(2)] == [1, 2]
    monkeypatch.delattr(subprocess, "Popen")
    assert value_with(1) == 1


def test_a_traceback_quotes_the_cell(run):
    run(CELL)
    shown = run("broken()", succeeds=False).stdout
    assert "sums.pyx:14" in shown
    assert "raise KeyError(0)" in re.sub(r"\x1b\[[\d;]*m", "", shown)


def test_a_function_is_unpickled_in_a_process_that_never_saw_its_cell(run, shell):
    run(CELL)
    code = "import pickle, sys; print(pickle.load(sys.stdin.buffer)(4))"
    pickled = pickle.dumps(shell.user_ns["total"])
    assert subprocess.check_output([sys.executable, "-c", code], input=pickled) == b"8\n"
    assert pickle.loads(pickle.dumps(cyoffload._runtime.survey)) is cyoffload._runtime.survey


def test_an_error_points_at_the_cells_line(run):
    shown = run("%%cyoffload\nx = 1\ncdef int y = nothing\n", succeeds=False).stdout
    assert "cell:3:13: undeclared name" in shown
    assert os.environ["CYOFFLOAD_CACHE_DIR"] not in shown
    assert "Traceback" not in shown


@pytest.mark.parametrize(
    ("options", "message"),
    [("--device gpu0", "opencl"), ("--device cuda:99", "cuda:99"), ("--fast", "--fast")],
)
def test_bad_options_are_named(run, options, message):
    assert message in run(f"%%cyoffload {options}\npass", succeeds=False).stderr


def test_a_cell_takes_only_one_pin(run):
    cell = "%%cyoffload --device opencl\n# cyoffload: device=cpu\n"
    assert "names a device too" in run(cell, succeeds=False).stderr


def test_help_lists_the_options(run):
    shown = run("%%cyoffload --help\npass").stdout
    assert "--device NAME" in shown
    assert "--link-args" in shown


def test_only_a_long_wait_is_shown(capsys):
    with progress.shown("a short wait"):
        pass
    assert capsys.readouterr().out == ""
    with progress.shown("a long wait"):
        deadline = time.monotonic() + 60
        while "a long wait" not in capsys.readouterr().out:
            assert time.monotonic() < deadline
            time.sleep(0.1)
    assert capsys.readouterr().out.split("\r")[-2].isspace()
