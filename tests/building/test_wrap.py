import os
import sys

import pytest
from scratch_project import LOOP

WRAP = ("cyoffload", "wrap")
CYTHONIZE = "from Cython.Build import cythonize; cythonize('loop.pyx', cache='cache')"


@pytest.mark.parametrize(
    "command",
    [
        ["sh", "-c", "cython -3 loop.pyx"],
        [sys.executable, "-m", "cython", "loop.pyx"],
        ["--", "cythonize", "loop.pyx"],
        ["cyoffload-cython", "loop.pyx"],
    ],
    ids=["cython", "python -m cython", "cythonize", "already hooked"],
)
def test_a_command_is_hooked(project, command):
    project.write("loop.pyx", LOOP)
    done = project.run(*WRAP, *command)
    assert project.is_offloaded("loop.c")
    assert "regions: 1; for the CPU: 1; for a GPU: 1" in done.stderr


def test_earlier_stock_output_does_not_hide_the_hook(project):
    project.write("loop.pyx", LOOP)
    project.python(CYTHONIZE)
    project.run(*WRAP, sys.executable, "-c", CYTHONIZE)
    assert project.is_offloaded("loop.c")
    assert "already compiled" in project.run(*WRAP, sys.executable, "-c", CYTHONIZE).stderr


def test_spawned_workers_are_hooked(project):
    project.write("one.pyx", LOOP)
    project.write("two.pyx", LOOP)
    script = (
        "import multiprocessing; multiprocessing.set_start_method('spawn');"
        "from Cython.Build import cythonize; cythonize('*.pyx', nthreads=2)"
    )
    project.run(*WRAP, sys.executable, "-c", script)
    assert project.hooked() == ["one.pyx", "two.pyx"]


def test_cythons_build_ext_is_hooked(project):
    project.write("loop.pyx", LOOP)
    project.write(
        "setup.py",
        "from setuptools import Extension, setup\n"
        "setup(ext_modules=[Extension('loop', ['loop.pyx'])])",
    )
    project.run(*WRAP, sys.executable, "setup.py", "build_ext", "--inplace")
    project.assert_loop_runs_on_opencl()


def test_meson_is_hooked(project):
    project.write("loop.pyx", LOOP)
    project.write(
        "meson.build",
        "project('loop', 'c', 'cython', default_options: ['debug=false'])\n"
        "import('python').find_installation().extension_module('loop', 'loop.pyx')",
    )
    project.run(*WRAP, "sh", "-c", "meson setup out && meson compile -C out")
    project.assert_loop_runs_on_opencl("out")


def test_the_users_sitecustomize_still_runs(project):
    project.write("site/sitecustomize.py", "answer = 42")
    project.write("loop.pyx", LOOP)
    folders = [str(project.folder / "site"), os.environ.get("PYTHONPATH", "")]
    project.environment["PYTHONPATH"] = os.pathsep.join(folders)
    script = f"import sitecustomize; assert sitecustomize.answer == 42; {CYTHONIZE}"
    project.run(*WRAP, sys.executable, "-c", script)
    assert project.hooked() == ["loop.pyx"]


def test_hooking_nothing_is_a_failure(project):
    done = project.run(*WRAP, "cython", "-V", status=1)
    assert "--no-build-isolation" in done.stderr


def test_the_commands_failure_is_passed_on(project):
    project.run(*WRAP, "sh", "-c", "exit 7", status=7)
    assert "cannot run no-such-build" in project.run(*WRAP, "no-such-build", status=1).stderr
    assert "name a build" in project.run(*WRAP, status=1).stderr
