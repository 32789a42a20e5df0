"""`cythonize`, `build_ext` and `cyoffload-cython`."""

import sys

import Cython
import pytest
from scratch_project import LOOP

STOCK = "from Cython.Build import cythonize; "
OURS = "from cyoffload.build import cythonize; "
UPGRADED = "import cyoffload._hooking as h; h.stamp = lambda: 'cyoffload next'; " + OURS


def test_a_c_file_is_remade_only_when_another_compiler_made_it(project):
    project.write("loop.pyx", LOOP)
    steps = [(STOCK, False), (OURS, True), (OURS, False), (UPGRADED, True), (STOCK, False)]
    for compiler, hooks in steps:
        project.python(compiler + "cythonize('loop.pyx')")
        assert project.hooked() == ["loop.pyx"] * hooks
        assert project.is_offloaded("loop.c") == (compiler != STOCK)


def test_the_cache_serves_only_the_compiler_that_filled_it(project):
    project.write("loop.pyx", LOOP)
    for compiler, hooks in [(STOCK, False), (OURS, True), (OURS, False), (UPGRADED, True)]:
        project.python(compiler + "cythonize('loop.pyx', cache='cache')")
        assert project.hooked() == ["loop.pyx"] * hooks
        assert project.is_offloaded("loop.c") == (compiler != STOCK)
        (project.folder / "loop.c").unlink()


@pytest.mark.parametrize("start_method", ["fork", "spawn", "forkserver"])
def test_workers_are_hooked_and_keep_the_users_constants(project, start_method):
    for name in ("one.pyx", "two.pyx"):
        project.write(name, LOOP.replace("total = 0", "total = START"))
    project.python(
        f"import multiprocessing; multiprocessing.set_start_method({start_method!r}); {OURS}"
        "cythonize('*.pyx', nthreads=2, compile_time_env={'START': 1})"
    )
    assert project.hooked() == ["one.pyx", "two.pyx"]


def test_stock_cython_stays_stock_in_the_same_process(project):
    project.write("one.pyx", LOOP)
    project.write("two.pyx", LOOP)
    project.python(OURS + "cythonize('one.pyx'); " + STOCK + "cythonize('two.pyx')")
    assert project.hooked() == ["one.pyx"]


def test_build_ext(project):
    project.write("loop.pyx", LOOP)
    project.write(
        "setup.py",
        "from setuptools import Extension, setup\n"
        "from cyoffload.build import build_ext\n"
        "setup(ext_modules=[Extension('loop', ['loop.pyx'])], cmdclass={'build_ext': build_ext})",
    )
    project.run(sys.executable, "setup.py", "build_ext", "--inplace")
    project.assert_loop_runs_on_opencl()


def test_the_cython_command(project):
    assert f"Cython version {Cython.__version__}" in project.run("cyoffload-cython", "-V").stdout
    project.write("loop.pyx", LOOP)
    project.run("cyoffload-cython", "-3", "--cplus", "loop.pyx", "-o", "out.cpp")
    assert project.is_offloaded("out.cpp")
    assert "missing.pyx" in project.run("cyoffload-cython", "missing.pyx", status=1).stderr
