"""`build`, `explain`, `devices`, `cache` and `demo`."""

import json
import re
import sys
from html.parser import HTMLParser

import pytest
from scratch_project import LOOP

import cyoffload
from cyoffload.cli import main

AWKWARD = 'it\'s a "naïve" földer'
REFUSED = (
    LOOP
    + """
from libc.stdlib cimport rand

def noise(int n):
    cdef int i
    cdef long total = 0
    for i in prange(n, nogil=True):
        total += rand()
    return total
"""
)
TRANSFORMED = """\
# cython: boundscheck=False, wraparound=False
from cython.parallel cimport prange

def product(double[:, ::1] a, double[:, ::1] b, double[:, ::1] c):
    cdef Py_ssize_t i, j, k
    for i in prange(c.shape[0], nogil=True):
        for j in range(c.shape[1]):
            for k in range(a.shape[1]):
                c[i, j] += a[i, k] * b[k, j]

def steps(double[::1] a, int count):
    cdef Py_ssize_t i, step
    for step in range(count):
        for i in prange(a.shape[0], nogil=True):
            a[i] = a[i] / 2
"""


def test_build_in_an_awkward_folder_with_the_users_flags(project):
    flags_arrived = (
        "# distutils: define_macros = FROM_HEADER=1\n"
        "cdef extern from *:\n"
        "    int FROM_HEADER, FROM_CFLAGS\n"
        "assert FROM_HEADER + FROM_CFLAGS == 3\n"
    )
    project.write(f"{AWKWARD}/loop.pyx", flags_arrived + LOOP)
    # With these, setuptools would look for the project's packages, and build into src.
    project.write(f"{AWKWARD}/pyproject.toml", '[project]\nname = "other"\nversion = "1"\n')
    project.write(f"{AWKWARD}/src/other.py", "")
    project.environment["CFLAGS"] += " -DFROM_CFLAGS=2"
    project.run("cyoffload", "build", f"{AWKWARD}/loop.pyx")
    project.assert_loop_runs_on_opencl(AWKWARD)


@pytest.mark.parametrize("command", ["build", "explain"])
@pytest.mark.parametrize(
    ("file", "message"), [("missing.pyx", "no such file"), ("broken.pyx", "broken.pyx:1:")]
)
def test_bad_input_gets_a_message(project, command, file, message):
    project.write("broken.pyx", "def f(:\n")
    done = project.run(sys.executable, "-m", "cyoffload", command, file, status=1)
    assert message in done.stderr.lower()
    assert "Traceback" not in done.stderr


@pytest.fixture
def explain(project, monkeypatch, capsys):
    monkeypatch.chdir(project.folder)

    def run(name, source, *options):
        project.write(name, source)
        assert main(["explain", name, *options]) == 0
        assert [path.name for path in project.folder.iterdir()] == [name.partition("/")[0]]
        return capsys.readouterr().out

    return run


def test_explain_as_text(explain):
    taken, refused = (part.splitlines() for part in explain("loop.pyx", REFUSED).split("\n\n"))
    assert taken[0] == "loop.pyx:6: prange in triangular: can run on cpu, opencl, cuda"
    assert taken[-1] == "        7 |         total += i"
    assert refused[0] == "loop.pyx:15: prange in noise: left to Cython"
    assert re.match(r"    line 16: .*rand", refused[1])
    assert refused[-1] == "    >  16 |         total += rand()"


def test_explain_says_what_was_done(explain):
    product, steps = explain("loop.pyx", TRANSFORMED).split("\n\n")
    assert re.search("CPU: .* vectorised for .*AVX", product)
    assert re.search("GPU: .*tiled", product)
    assert "resident" not in product
    assert "resident" in steps


def test_explain_as_html_shows_the_users_words_as_text(explain):
    hostile = "<script>alert('\"&amp;\"')</script>"
    name = "<img src=x onerror='a\"'>/loop.pyx"
    page = explain(name, REFUSED.replace("rand()", f"rand()  # {hostile}"), "--html")
    tags, texts = set(), []
    parser = HTMLParser()
    parser.handle_starttag = lambda tag, _: tags.add(tag)
    parser.handle_data = texts.append
    parser.feed(page)
    assert "details" in tags
    assert not tags & {"script", "img", "link"}
    assert name in texts
    assert f"        total += rand()  # {hostile}" in texts
    assert any("__global__" in text for text in texts)


def test_explain_can_require_a_device(project, capsys):
    project.write("taken.pyx", LOOP)
    project.write("refused.pyx", REFUSED)
    assert main(["explain", "--require", "CUDA", str(project.folder / "taken.pyx")]) == 0
    assert main(["explain", "--require", "cuda", str(project.folder / "refused.pyx")]) == 1
    complaint = capsys.readouterr().err
    assert "refused.pyx:15 in noise" in complaint
    assert "triangular" not in complaint


def test_explain_as_json(explain):
    name = f"{AWKWARD}/loop.pyx"
    taken, refused = json.loads(explain(name, REFUSED, "--json"))
    assert taken == {
        "file": name,
        "line": 6,
        "function": "triangular",
        "kind": "prange",
        "devices": ["cpu", "opencl", "cuda"],
        "reason": "",
    }
    assert refused["devices"] == []
    assert "rand" in refused["reason"]


@pytest.mark.parametrize(
    ("form", "word"),
    [("ir", "total"), ("cpu", "cyoffload_task"), ("opencl", "__kernel"), ("cuda", "__global__")],
)
def test_explain_shows_code(explain, form, word):
    assert word in explain("loop.pyx", REFUSED, "--show", form)


def test_explain_takes_the_builds_settings(explain):
    source = "# distutils: language = c++\nfrom libcpp.vector cimport vector\ncdef vector[int] v\n"
    source += LOOP.replace("total += i", "total += i * START")
    assert "can run on" in explain("loop.pyx", source, "-E", "START=2")
    assert "overflow" in explain("loop.pyx", source, "-E", "START=2", "-X", "overflowcheck=True")


def test_devices_lists_each_device_and_each_problem(capsys):
    assert main(["devices"]) == 0
    text = capsys.readouterr().out
    for device in cyoffload.devices():
        assert re.search(f"^{device.name} +{re.escape(device.description)}", text, re.MULTILINE)
    for problem in cyoffload.device_problems():
        assert problem.cause in text


def test_the_cache_is_shown_and_cleared_but_for_the_users_files(project):
    project.environment["CYOFFLOAD_CACHE_DIR"] = str(project.folder)
    project.write("kernels/mine.cu", "")
    project.write("cells/0123456789abcdef/cell.pyx", "#" * 2000)
    project.run("cyoffload", "devices")
    shown = project.run("cyoffload", "cache").stdout
    assert shown.startswith(f"{project.folder}\n")
    assert re.search(r"notebook cells +1 +2.0 kB", shown)
    assert re.search(r"lists of devices +[1-9]", shown)
    project.run("cyoffload", "cache", "clear")
    assert [path.name for path in project.folder.rglob("*") if path.is_file()] == ["mine.cu"]


def test_the_demo_runs_on_each_device(project):
    text = project.run("cyoffload", "demo").stdout
    for device in cyoffload.devices():
        assert len(re.findall(f"{device.name} .* correct, ran on {device.name}\n", text)) == 2
