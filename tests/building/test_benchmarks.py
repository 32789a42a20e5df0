import json
import sys

import pytest
from scratch_project import ROOT


@pytest.fixture
def run_module(project):
    def run(module, *options, status=0):
        results = project.folder / "results.json"
        project.folder = ROOT
        project.run(sys.executable, "-m", module, *options, "--json", results, status=status)
        return json.loads(results.read_text())

    return run


def test_a_runner_that_fails_does_not_lose_the_run(run_module):
    options = "--workloads saxpy --sizes 1001 --peers --pins opencl:99 opencl --seconds 0"
    failed, passed = run_module("benchmarks", *options.split(), status=1)["results"]
    assert failed["error"].startswith("DeviceError")
    assert passed["error"] == ""
    assert passed["ran_on"][0].startswith("opencl")


def test_one_wrong_element_is_caught(monkeypatch):
    monkeypatch.syspath_prepend(ROOT)
    from benchmarks.cases import Case
    from benchmarks.measure import Problem

    case = Case("saxpy", "1001", "contiguous", "off")
    case.build("oracle").make()
    problem = Problem(case, "oracle")
    problem.check(None, lenient=False)
    problem.arguments["y"][500] *= 1 + 2**-52
    with pytest.raises(ArithmeticError):
        problem.check(None, lenient=False)


@pytest.mark.network
def test_gstools_is_rebuilt_and_passes_its_own_tests_on_opencl(run_module, project):
    options = ["gstools-cython", "--cflags=-O0", "--test", "opencl", "--folder", project.folder]
    (package,) = run_module("benchmarks.packages", *options, "--sdists", project.folder)
    assert package["loops"]
    assert all("opencl" in loop["devices"] for loop in package["loops"])
    run = package["tests"]["opencl"]
    assert set(run["outcomes"].values()) == {"passed"}
    for file in ("field.pyx", "krige.pyx"):
        devices = {group["device"] for group in run["launches"] if group["file"] == file}
        assert [device.partition(":")[0] for device in devices] == ["opencl"]
