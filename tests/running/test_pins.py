"""Devices, and the ways to pin launches to them."""

import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import cyoffload

NO_OPENCL = {"OCL_ICD_VENDORS": "/nonexistent", "OCL_ICD_FILENAMES": ""}


def where(function, size=100):
    with cyoffload.trace() as trace:
        function(np.zeros(size))
    (launch,) = trace.launches
    return launch.device.partition(":")[0]


def test_devices_are_listed_by_name():
    devices = cyoffload.devices()
    assert (devices[0].name, devices[0].kind) == ("cpu", "cpu")
    assert "opencl:0" in [device.name for device in devices]
    assert all(device.description for device in devices)


def test_a_missing_back_end_has_a_cause_and_a_cure(python):
    code = """
    print([bool(p.cause and p.cure) for p in cyoffload.device_problems() if p.kind == "opencl"])
    """
    assert python(code, **NO_OPENCL).stdout == "[True]\n"


def test_every_listed_device_can_be_pinned(loops):
    for device in cyoffload.devices():
        a = np.zeros(3)
        with cyoffload.trace() as trace, cyoffload.device(device, strict=True):
            loops.add_one(a)
        assert [launch.device for launch in trace.launches] == [device.name]
        assert a.tolist() == [1, 1, 1]


def test_pins_nest_and_end_with_an_exception(loops):
    with cyoffload.device(" OpenCL "):
        with pytest.raises(KeyError), cyoffload.device("off"):
            assert where(loops.add_one) == "stock"
            raise KeyError
        assert where(loops.add_one) == "opencl"
        with cyoffload.device("auto"):
            assert where(loops.add_one) == "cpu"
    assert where(loops.add_one) == "cpu"


def test_a_decorator_pins_each_call_on_any_thread(loops):
    everyone_is_inside = threading.Barrier(4)

    @cyoffload.device("opencl")
    def pinned(_):
        """Its docstring."""
        everyone_is_inside.wait(60)
        return where(loops.add_one)

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(pinned, range(4))) == ["opencl"] * 4
    assert pinned.__doc__ == "Its docstring."
    assert where(loops.add_one) == "cpu"


def test_a_pin_holds_only_for_its_thread(loops):
    with cyoffload.device("opencl"), ThreadPoolExecutor(1) as pool:
        assert pool.submit(where, loops.add_one).result() == "cpu"


@pytest.mark.parametrize("name", ["gpu0", "", "cuda:x", "cpu:1"])
def test_a_misspelt_name_lists_the_choices(name):
    with pytest.raises(cyoffload.DeviceError, match=r"auto, cpu, opencl.*cuda.*off"):
        cyoffload.device(name)


def test_a_name_must_be_text():
    with pytest.raises(TypeError, match="device or its name"):
        cyoffload.device(0)


def test_a_missing_device_names_those_that_exist(loops):
    a = np.zeros(100)
    with pytest.raises(cyoffload.DeviceError, match=r"cuda:99.*cpu.*opencl:0"):  # noqa: SIM117
        with cyoffload.device("cuda:99"):
            loops.add_one(a)
    assert not a.any()
    assert where(loops.add_one) == "cpu"


def test_strict_raises_at_the_end_with_each_reason_once(loops):
    out, a = np.zeros(10, np.intc), np.zeros(10)
    with pytest.raises(cyoffload.OffloadError) as raised, cyoffload.device("opencl", strict=True):
        loops.opaque(out)
        loops.opaque(out)
        loops.add_one(a)
    assert out.all() and a.all()
    assert str(raised.value).count("loops.pyx") == 1
    assert "rand" in str(raised.value)


def test_strict_does_not_hide_another_exception(loops):
    with pytest.raises(KeyError), cyoffload.device("opencl", strict=True):
        loops.opaque(np.zeros(10, np.intc))
        raise KeyError


@pytest.mark.parametrize(
    ("environment", "expected"),
    [
        ("", "cpu opencl cpu opencl"),
        (" OPENCL ", "opencl opencl cpu opencl"),
        ("cpu", "cpu opencl cpu opencl"),
        ("Off", "stock stock stock stock"),
    ],
)
def test_the_innermost_pin_wins(python, environment, expected):
    code = """
    a = np.zeros(10)
    with cyoffload.trace() as trace:
        loops.add_one(a)
        pinned_by_header.add_one(a)
        cyoffload.device("cpu")(pinned_by_header.add_one)(a)
        cyoffload.device("opencl")(loops.add_one)(a)
    assert (a == 4).all()
    print(*(launch.device.partition(":")[0] for launch in trace.launches))
    """
    assert python(code, CYOFFLOAD_DEVICE=environment).stdout.strip() == expected


@pytest.mark.parametrize(
    ("module", "environment", "message"),
    [
        ("loops", {"CYOFFLOAD_DEVICE": "cuda:99"}, "The devices are: cpu"),
        ("loops", {"CYOFFLOAD_DEVICE": "gpu0"}, "CYOFFLOAD_DEVICE: 'gpu0' is not a device name"),
        ("loops", {"CYOFFLOAD_DEVICE_MEMORY": "lots"}, "CYOFFLOAD_DEVICE_MEMORY"),
        ("pinned_by_header", NO_OPENCL, "there is no device 'opencl'"),
    ],
)
def test_other_pins_raise_from_the_call(python, module, environment, message):
    code = f"""
    a = np.zeros(10)
    try:
        {module}.add_one(a)
    except cyoffload.DeviceError as error:
        print(a.sum(), error)
    """
    output = python(code, **environment).stdout
    assert output.startswith("0.0 ")
    assert message in output


def test_a_function_that_cannot_raise_computes_and_warns_once(python):
    code = """
    a = np.zeros(10)
    for _ in range(3):
        loops.add_one_without_raising(a)
    print(a.sum())
    """
    result = python(code, CYOFFLOAD_DEVICE="cuda:99")
    assert result.stdout == "30.0\n"
    assert result.stderr.count("there is no device 'cuda:99'") == 1
