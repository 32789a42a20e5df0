"""The pure-Python wheel, which other platforms get."""

import shutil
import subprocess
import sys

import pytest
from scratch_project import LOOP, ROOT


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("portable")
    script = "import mesonpy, sys; mesonpy.build_wheel(sys.argv[1], {'setup-args': sys.argv[2]})"
    command = [sys.executable, "-c", script, folder, "-Druntime=disabled"]
    subprocess.run(command, cwd=ROOT, check=True, capture_output=True)
    (wheel,) = folder.glob("*.whl")
    return wheel


@pytest.fixture
def project(project, wheel, tmp_path):
    shutil.unpack_archive(wheel, tmp_path / "site", "zip")
    project.environment["PYTHONPATH"] = str(tmp_path / "site")
    return project


def test_it_suits_any_platform_and_has_types(wheel, project, tmp_path):
    assert wheel.name.endswith("-py3-none-any.whl")
    assert (tmp_path / "site/cyoffload/py.typed").exists()
    assert "pure-Python wheel" in project.run("cyoffload", "devices").stdout


def test_a_build_is_stock_cythons_and_programs_run(project):
    project.write("loop.pyx", "# cyoffload: device=cpu\n" + LOOP)
    project.run("cyoffload", "build", "loop.pyx")
    assert not project.is_offloaded("loop.c")
    program = """
import cyoffload, loop, pytest, threadpoolctl
with cyoffload.device("CPU"), cyoffload.trace() as trace, threadpoolctl.threadpool_limits(1):
    array = cyoffload.zeros(2, float).to("cpu") + loop.triangular(4)
with pytest.raises(cyoffload.DeviceError, match="no runtime"):
    cyoffload.asarray([1.0], device="cuda")
print(array.tolist(), trace)
"""
    assert project.python(program) == "[6.0, 6.0] no launches\n"


def test_explain_says_that_it_has_no_runtime(project):
    project.write("loop.pyx", LOOP)
    assert "pure-Python wheel" in project.run("cyoffload", "explain", "loop.pyx", status=1).stderr
