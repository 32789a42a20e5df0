"""Plants faults in a copy of the runtime, and counts the random regions that it takes to find each.

One build holds them all, and the variable PLANTED says which one acts.
"""

import argparse
import os
import re
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path

ROOT = Path(__file__).parents[2]


@dataclass(frozen=True)
class Fault:
    effect: str
    target: str
    file: str
    right: str  # An expression that stands once in the file.
    wrong: str

    @property
    def name(self):
        return Path(self.file).stem


# fmt: off
FAULTS = [
    Fault("The search for a `return` skips inner loops", "avx2",
          "launch/inspect.hpp", "INT64_MAX", "0"),
    Fault("A copy of a variable outlives a change of its source", "baseline",
          "transform/simplify.cpp", "versions_[copy.value->id] == copy.version", "true"),
    Fault("An index is widened although it wraps", "opencl",
          "transform/speculate.cpp", "!index || !is_exact(stmt)", "!index"),
    Fault("An element is kept in a register beside one that may be the same", "baseline",
          "transform/promote.cpp", "moves || !distinct", "moves"),
    Fault("Lanes that have left a loop count as active", "avx2",
          "transform/simd/widen.cpp", "thins_scope(*stmt)", "false"),
    Fault("A search keeps its first leader's value", "baseline",
          "transform/leaders.cpp", "next_lookup(search, loop)", "search.choice.body.front()"),
    Fault("Stores to two places are taken for one", "avx2",
          "transform/simd/join_stores.cpp", "same_element(*one, *other)",
          "one->element == other->element"),
    Fault("A lane's share of a sum is dropped", "avx2",
          "transform/simd/folds.cpp", "lane < lanes_", "lane + 1 < lanes_"),
    Fault("Iterations run side by side share one update", "opencl",
          "transform/jam.cpp", "stmt.kind == Kind::Update", "false"),
    Fault("A group's reduction stops one level short", "opencl",
          "transform/group_reduce.cpp", "integer(levels)", "integer(levels - 1)"),
    Fault("A histogram adds what it should subtract", "opencl",
          "transform/accumulate.cpp", "stmt.op == Op::Sub", "false"),
    Fault("A kernel does not mark what it writes", "opencl",
          "transform/buffers.cpp", "facts_.arrays[id].sharing != Sharing::Accumulated", "false"),
]
# fmt: on


def plant(fault, root):
    path = root / "runtime" / fault.file
    text = path.read_text()
    assert text.count(fault.right) == 1, f"{fault.file} must hold `{fault.right}` once"
    acts = f'std::string_view(std::getenv("PLANTED")) == "{fault.name}"'
    path.write_text(text.replace(fault.right, f"({acts} ? ({fault.wrong}) : ({fault.right}))"))


def build(root):
    """Returns the folder to import the faulty package from."""
    subprocess.run(["git", "checkout-index", "--all", f"--prefix={root}/"], cwd=ROOT, check=True)
    for fault in FAULTS:
        plant(fault, root)
    script = "source scripts/offline.sh -Dprecompile=true -Doptimization=0"
    subprocess.run(["bash", "-c", script], cwd=root, check=True, stdout=subprocess.DEVNULL)
    return root / "build-offline" / "site"


def failing_regions(site, planted, *options):
    campaign = [sys.executable, Path(__file__).with_name("campaign.py"), "--unoptimised", *options]
    campaign += ["--jobs=1", "--seconds=inf", "--most-shrunk=0", "--stop-at-failure"]
    environment = os.environ | {"PYTHONPATH": str(site), "PLANTED": planted}
    output = subprocess.run(campaign, env=environment, capture_output=True, text=True).stdout
    return [int(number) for number in re.findall(r"(?m)^FAILED 0\.(\d+)/", output)]


def regions_until_found(fault, site, most):
    target = f"--devices={fault.target}"
    found = failing_regions(site, fault.name, target, "--regions=50", f"--modules={most // 50}")
    if not found:
        return None
    first = min(found)
    unplanted = failing_regions(site, "", target, f"--only=0.{first}")
    assert not unplanted, f"region 0.{first} fails with no fault planted"
    return first + 1


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--most", type=int, default=2000, help="regions to try for each fault")
    most = parser.parse_args().most
    missed = 0
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(os.cpu_count()) as pool:
        search = partial(regions_until_found, site=build(Path(folder)), most=most)
        for fault, count in zip(FAULTS, pool.map(search, FAULTS), strict=True):
            print(f"| `{fault.name}` | {fault.effect} | {count or 'Not found'} |", flush=True)
            missed += count is None
    return missed


if __name__ == "__main__":
    sys.exit(main())
