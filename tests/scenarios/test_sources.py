"""Whatever stock Cython builds, builds."""

import oracle
import pytest

import cyoffload
from cyoffload import frontend

AWKWARD = """\ufeff# Größe: */ "??/ \\
from cython.parallel cimport prange

def größe(long kernel, long half):
\tcdef long í, local, 合計 = 0
\tfor í in prange(kernel, nogil=True):
\t\tlocal = í * half  # */ \\
\t\t合計 += local
\treturn 合計
"""
LOOP = """from cython.parallel cimport prange

def loop(long n):
    cdef long i, k, x, total = 0
    for i in prange(n, nogil=True):
        x = i
{}
        total += x
    return total
"""


def test_odd_characters_in_the_source_and_its_path(tmp_path):
    source = tmp_path / 'it\'s a "földer" <b>' / "awkward.pyx"
    source.parent.mkdir()
    source.write_text(AWKWARD, newline="\r\n")
    awkward = oracle.load(oracle.compile_module(source, offload=True, optimise=False))
    for device in cyoffload.devices():
        with cyoffload.device(device, strict=True), cyoffload.trace() as trace:
            assert awkward.größe(100, 2) == 9900
        (launch,) = trace.launches
        assert (launch.device, launch.function, launch.line) == (device.name, "größe", 6)


def nested(header, depth):
    lines = [f"{' ' * (8 + level)}{header.format(level)}" for level in range(depth)]
    return "\n".join([*lines, f"{' ' * (8 + depth)}x = x + 1"])


@pytest.mark.parametrize(
    "body",
    [nested("while x < {}:", 20), nested("if x > {}:", 70), "        x = x" + " * i + 1" * 210],
    ids=["loops", "branches", "expression"],
)
def test_a_region_past_a_limit_is_left_to_cython_with_the_reason(tmp_path, body):
    (tmp_path / "large.pyx").write_text(LOOP.format(body))
    (region,) = frontend.explain(tmp_path / "large.pyx", language_level=3)
    assert not region.devices
    assert "more than" in region.reason
