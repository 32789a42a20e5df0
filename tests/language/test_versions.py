"""Each supported Cython passes these tests too. The rest of the suite uses the installed one."""

import os
import subprocess
import sys
from pathlib import Path

import Cython
import oracle
import pytest

FOLDERS = [Path(__file__).parents[1] / name for name in ("language", "building", "operations")]
# All of test_explain.py, the scalars on the CPU, that every construct is lowered, and `wrap`.
CHOSEN = (
    "test_explain or (test_scalars and cpu) or test_which_loops_are_taken"
    " or test_a_command_is_hooked or test_the_cache_serves or test_layouts"
)


@pytest.mark.network
@pytest.mark.parametrize("version", ["3.0", "3.1", "3.2", "3.3"])
def test_cython(version):
    if Cython.__version__.startswith(f"{version}."):
        pytest.skip("this is the installed version")
    folder = oracle.CACHE / f"cython-{version}"
    if not folder.exists():
        oracle.run(
            [sys.executable, "-m", "pip", "install", "--target", folder, f"Cython=={version}.*"]
        )
    path = os.pathsep.join(filter(None, [str(folder), os.environ.get("PYTHONPATH")]))
    environment = {**os.environ, "PYTHONPATH": path, "TEST_CFLAGS": "-O0"}
    found = subprocess.check_output(
        [sys.executable, "-m", "cython", "-V"], env=environment, text=True
    )
    assert f"version {version}." in found
    oracle.run([sys.executable, "-m", "pytest", *FOLDERS, "-k", CHOSEN], env=environment)
