"""The trace and the log."""

import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import cyoffload


def test_a_launch_on_a_device_is_described(loops):
    with cyoffload.trace() as trace, cyoffload.device("opencl"):
        loops.add_one(np.zeros(1000))
    (launch,) = trace.launches
    assert launch.file.endswith("loops.pyx")
    source = Path(__file__).with_name("loops.pyx").read_text().splitlines()
    assert source[launch.line - 1].strip().startswith("for i in prange")
    assert launch.function.endswith("add_one")
    assert (launch.reason, launch.iterations) == ("", 1000)
    assert (launch.bytes_to_device, launch.bytes_to_host) == (8000, 8000)
    assert launch.seconds > 0
    assert launch.predicted_seconds > 0


def test_loops_left_to_cython_are_listed_with_reasons(loops):
    a = np.ones(30)
    with cyoffload.trace() as trace:
        loops.opaque(np.zeros(10, np.intc))
        loops.double_into(a[:-1], a[1:])
    assert a[-1] == 2.0**29
    opaque, overlapping = trace.launches
    assert opaque.device == overlapping.device == "stock"
    assert "rand" in opaque.reason
    assert "source" in overlapping.reason and "target" in overlapping.reason
    assert opaque.seconds > 0


def test_a_launch_that_raises_is_listed(loops):
    for pin in ("auto", "cpu", "off"):
        with cyoffload.trace() as trace, cyoffload.device(pin), pytest.raises(ZeroDivisionError):
            loops.invert(np.zeros(3), np.zeros(3))
        assert len(trace.launches) == 1


def test_tracing_does_not_change_a_sum(loops):
    for size in (10, 100, 1000, 10_000, 100_000):
        a = np.random.default_rng(size).random(size)
        with cyoffload.trace():
            traced = loops.total(a)
        assert traced == loops.total(a)


def test_traces_nest_and_can_be_read_while_open(loops):
    a = np.zeros(10)
    with cyoffload.trace() as outer:
        loops.add_one(a)
        assert len(outer.launches) == 1
        with cyoffload.trace() as inner:
            loops.add_one(a)
    loops.add_one(a)
    assert (len(outer.launches), len(inner.launches)) == (2, 1)


def test_the_main_thread_sees_threads_that_have_no_trace(loops):
    def with_own_trace():
        with cyoffload.trace() as own, ThreadPoolExecutor(1) as pool:
            loops.add_one(np.zeros(2))
            pool.submit(loops.add_one, np.zeros(3)).result()
        return own

    with cyoffload.trace() as main, ThreadPoolExecutor(1) as pool:
        pool.submit(loops.add_one, np.zeros(1)).result()
        own = pool.submit(with_own_trace).result()
    assert [launch.iterations for launch in main.launches] == [1, 3]
    assert [launch.iterations for launch in own.launches] == [2]


def test_the_table_sums_by_region_and_device(loops):
    with cyoffload.trace() as trace, cyoffload.device("opencl"):
        for _ in range(3):
            loops.add_one(np.zeros(1000))
        loops.opaque(np.zeros(10, np.intc))
    heading, summed, opaque, reason, *_ = str(trace).splitlines()
    assert heading.split()[:4] == ["region", "function", "device", "launches"]
    assert summed.split()[2:4] == [trace.launches[0].device, "3"]
    assert summed.endswith("24.0 kB")
    assert "stock" in opaque
    assert "rand" in reason


def test_spans_say_what_a_launchs_time_went_on(loops, device):
    with cyoffload.device(device, strict=True), cyoffload.trace() as trace:
        loops.add_one(np.zeros(100_000))
    (launch,) = trace.launches
    spans = [span for span in trace.spans if span.activity != "prepare"]
    expected = {"cpu"} if device == "cpu" else {"upload", "kernel", "download"}
    assert {span.activity for span in spans} == expected
    for span in spans:
        assert 0 < launch.start <= span.start
        assert span.start + span.seconds <= launch.start + launch.seconds


def test_a_trace_is_saved_for_chrome_with_overlapping_spans_apart(loops, tmp_path):
    with cyoffload.trace() as trace, cyoffload.device("cpu"):
        loops.add_one(np.zeros(10))
    trace.spans.extend(cyoffload.Span("upload", start, 2) for start in (1, 2, 3))
    trace.save(tmp_path / "trace.json")
    events = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    (launch,) = (event for event in events if event.get("cat") == "launch")
    assert launch["dur"] == pytest.approx(1e6 * trace.launches[0].seconds)
    assert launch["args"]["device"] == "cpu"
    rows = {event["ts"]: event["tid"] for event in events if event.get("cat") == "upload"}
    assert rows[1e6] == rows[3e6] != rows[2e6]


def test_a_notebook_shows_names_as_text():
    trace = cyoffload.Trace()
    trace.launches.append(cyoffload.Launch("<b>.pyx", 1, "<b>", "cpu", "<b>", 1, 1, 0, 0, 1, 0))
    assert "&lt;b&gt;.pyx" in trace._repr_html_()
    assert "<b>" not in trace._repr_html_()


def test_a_timeline_of_many_launches_stays_small():
    trace = cyoffload.Trace()
    trace.launches.extend(
        cyoffload.Launch("a.pyx", 1, "f", "cpu", "", 0.5, 0.4, 0, 0, 1, 0, start)
        for start in range(20_000)
    )
    assert 2 < trace._repr_html_().count("<rect") < 2000


def test_the_log_has_a_line_for_each_launch(python):
    code = """
    loops.add_one(np.zeros(3))
    loops.opaque(np.zeros(3, np.intc))
    """
    first, second = python(code, CYOFFLOAD_LOG="1").stderr.splitlines()
    assert "loops.pyx:" in first and "on cpu" in first
    assert "on stock" in second and "rand" in second
    assert python(code, CYOFFLOAD_LOG="0").stderr == ""
