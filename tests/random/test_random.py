"""A short, seeded campaign. `python tests/random/campaign.py --help` tells of longer ones."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import planted
import pytest
from fuzz.arguments import choose_call
from fuzz.batch import Build
from fuzz.program import generate
from fuzz.rounds import Tally, play, targets_for
from fuzz.shrink import shrink, smallest
from fuzz.worker import compare

import cyoffload

REGIONS_IN_A_MODULE = 16


def test_random_regions_agree_with_the_oracle():
    targets = targets_for(device.name for device in cyoffload.devices())
    assert any(target.startswith("opencl") for target in targets), cyoffload.device_problems()

    def module(openmp):
        seeds = [f"quick{openmp:d}.{k}" for k in range(REGIONS_IN_A_MODULE)]
        return play(seeds, targets, Build(openmp), device_calls=1)

    tally = Tally()
    with ThreadPoolExecutor() as pool:
        for part in pool.map(module, (False, True)):
            tally.add(part)
    if tally.failures:
        first = tally.failures[0]
        build = Build(openmp=first.program.seed.startswith("quick1"))
        pytest.fail(f"{tally}\n{shrink(first, 60, build)}")
    assert tally.programs == 2 * REGIONS_IN_A_MODULE
    for target in targets:
        assert tally.share_on(target) > 0.7, tally.misses[target]


def test_one_wrong_item_is_noticed():
    program = generate("noticed")

    def stock(*arguments):
        return []

    def ours(first, *rest):
        first.base[0] ^= 1  # In the margin, outside the view.
        return []

    call = replace(choose_call(program, "noticed"), on_arrays=False)
    assert compare(stock, stock, program, call, "cpu")[0] is None
    assert "differ" in compare(stock, ours, program, call, "cpu")[0]


def test_shrinking_keeps_only_what_the_failure_needs():
    def failing(programs):
        return [program for program in programs if "fabs" in str(program.loop)]

    large = max(failing(generate(f"shrunk.{k}") for k in range(60)), key=lambda p: len(p.source()))
    small = smallest(large, failing, seconds=60)
    assert failing([small])
    assert not small.loop.free_names()
    assert len(str(small.loop)) < len(str(large.loop)) / 4


def test_each_fault_can_still_be_planted(tmp_path):
    shutil.copytree(planted.ROOT / "runtime", tmp_path / "runtime")
    for fault in planted.FAULTS:
        planted.plant(fault, tmp_path)
        assert f'"{fault.name}"' in (tmp_path / "runtime" / fault.file).read_text()
