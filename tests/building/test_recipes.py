"""The projects of examples/, under an isolated `python -m build`."""

import importlib.metadata
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from scratch_project import ROOT

import cyoffload

pytestmark = pytest.mark.network


@pytest.fixture(scope="module")
def wheelhouse(tmp_path_factory):
    """Holds the installed cyoffload, packed into a wheel again so that nothing is compiled."""
    folder = tmp_path_factory.mktemp("wheelhouse")
    record = next(file for file in importlib.metadata.files("cyoffload") if file.name == "RECORD")
    for source in (Path(cyoffload.__file__).parent, Path(record.locate()).parent):
        leftovers = shutil.ignore_patterns("__pycache__", "direct_url.json")
        shutil.copytree(source, folder / "tree" / source.name, ignore=leftovers)
    subprocess.run([sys.executable, "-m", "wheel", "pack", "tree"], cwd=folder, check=True)
    return folder


def build_and_unpack(project, wheelhouse, example):
    shutil.copytree(ROOT / "examples" / example, project.folder / "source")
    project.environment |= {"PIP_FIND_LINKS": str(wheelhouse), "PIP_NO_COMPILE": "0"}
    project.run(sys.executable, "-m", "build", "--wheel", "--outdir", "dist", "source")
    (wheel,) = project.folder.glob("dist/*.whl")
    shutil.unpack_archive(wheel, project.folder / "installed", "zip")


def test_setuptools(project, wheelhouse):
    build_and_unpack(project, wheelhouse, "setuptools")
    call = "out = np.zeros(4); smooth(np.array([3.0, 0, 6, 9]), out); print(out.tolist())"
    assert project.call_on_opencl("installed", "smoothing", call) == "[0.0, 3.0, 5.0, 0.0]"
    call = "signal = np.array([1.0, 2, 6]); print(remove_offset(signal), signal.tolist())"
    assert project.call_on_opencl("installed", "smoothing", call) == "3.0 [-2.0, -1.0, 3.0]"


def test_meson(project, wheelhouse):
    build_and_unpack(project, wheelhouse, "meson")
    call = "out = np.zeros(3); evaluate(np.ones(3), np.arange(3.0), out); print(out.tolist())"
    assert project.call_on_opencl("installed", "polynomial", call) == "[1.0, 3.0, 7.0]"
    call = "print(squared_error(np.array([1.0, 3, 7]), np.array([1.0, 5, 4])))"
    assert project.call_on_opencl("installed", "polynomial", call) == "13.0"
