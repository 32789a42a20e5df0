"""Builds many programs as one module, and has workers call them."""

import json
import math
import os
import pickle
import re
import signal
import subprocess
import sys
import tempfile
from collections import defaultdict
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from random import Random

import oracle
from processor import INSTRUCTION_SETS

from .arguments import Arguments, Call
from .program import Program, functions_at, module_source

_MEMORIES = ("", "", "", "256K")  # With so little, a device takes most launches in pieces.

_QUICK_POCL = {
    "POCL_EXTRA_BUILD_FLAGS": "-cl-opt-disable",
    "POCL_WORK_GROUP_METHOD": "loops",
    "POCL_WORK_GROUP_SPECIALIZATION": "0",
}


@dataclass(frozen=True)
class Build:
    openmp: bool = False  # For cyoffload's module.
    optimise: bool = True  # Else the C compiler and PoCL take under half of the time.


@dataclass(frozen=True)
class Outcome:
    program: Program
    call: Call
    target: str  # An instruction set of the CPU, or a device's name.
    difference: str | None
    misses: tuple = ()  # For each launch, why it did not run on the target, or None.
    kernels: tuple = ()  # The kinds that ran, other than a thread for each iteration.

    @property
    def offloaded(self):
        return bool(self.misses) and not any(self.misses)

    @property
    def undecided(self):
        """Such a loop runs as stock Cython would have run it, which under OpenMP may be a race."""
        return any("it depends on the data" in miss for miss in filter(None, self.misses))

    def __str__(self):
        arguments = Arguments(self.program, self.call)
        heading = f"{self.target}, call {self.call.seed}: {self.difference}"
        return f"# {heading}\n# {arguments}\n{self.program.source()}"


class BuildError(Exception):
    """cyoffload cannot build a module that stock Cython can."""


class Batch:
    """`programs` are those that stock Cython accepts, by their functions' names."""

    def __init__(self, programs, build):
        self.programs = {f"f{number}": program for number, program in enumerate(programs)}
        self._folder = tempfile.TemporaryDirectory(prefix="cyoffload-random-")
        self._build = build
        self._libraries = []

    def __enter__(self):
        # The folder's name keeps two batches of the same programs from sharing their files.
        stem = "random_" + Path(self._folder.name).name.rpartition("-")[2]
        source = Path(self._folder.name, f"{stem}.pyx")
        self._libraries.append(self._build_oracle(source))
        try:
            ours = oracle.compile_module(source, offload=True, **asdict(self._build))
        except AssertionError as error:
            self.__exit__()
            lines = [line for line in str(error).splitlines() if "rror" in line]
            raise BuildError("\n".join(lines[:10]) or str(error)[-2000:]) from None
        self._libraries.append(ours)
        return self

    def __exit__(self, *_):
        self._folder.cleanup()
        for library in self._libraries:
            library.unlink()

    def _build_oracle(self, source):
        while True:
            source.write_text(text := module_source(self.programs))
            try:
                return oracle.compile_module(source, offload=False, optimise=self._build.optimise)
            except AssertionError as error:
                lines = re.findall(r"(?m)^(?!warning|performance)\S*\.pyx:(\d+):\d+: ", str(error))
                if not lines:
                    raise
                for name in functions_at(text, map(int, lines)):
                    del self.programs[name]

    def run(self, target, calls_for, enough=math.inf):
        """The outcome of each call that `calls_for` gives for each program.

        A program's calls are skipped once `enough` of them have run wholly on the target.
        """
        by_memory = defaultdict(list)
        for name, program in self.programs.items():
            memory = "" if target in INSTRUCTION_SETS else Random(program.seed).choice(_MEMORIES)
            for call in calls_for(program):
                call = replace(call, on_arrays=False) if memory else call
                by_memory[memory].append((name, program, call))
        return [o for item in by_memory.items() for o in self._run(target, *item, enough)]

    def _run(self, target, memory, calls, enough):
        outcomes = []
        while pending := calls[len(outcomes) :]:
            reports = self._start_worker(target, memory, pending, enough)
            for (_, program, call), report in zip(pending, reports, strict=False):
                outcomes.append(Outcome(program, call, target, **report))
        return outcomes

    def _start_worker(self, target, memory, calls, enough):
        """Its reports, of which the last tells of its crash, if any."""
        on_cpu = target in INSTRUCTION_SETS
        paths = [str(Path(__file__).parents[up]) for up in (1, 2)]
        environment = os.environ | {
            "PYTHONPATH": os.pathsep.join([*paths, *sys.path]),
            "CYOFFLOAD_INSTRUCTION_SET": target if on_cpu else "",
            "CYOFFLOAD_CACHE_DIR": self._folder.name,
            "CYOFFLOAD_DEVICE_MEMORY": memory,
            "OMP_NUM_THREADS": "2"
            if self._build.openmp
            else "3",  # Programs have two threads' rows.
            "POCL_CACHE_DIR": self._folder.name,
            "MALLOC_TOP_PAD_": str(1 << 28),  # Fresh pages for each call would cost more than it.
            "OPENBLAS_NUM_THREADS": "1",
        }
        if not self._build.optimise:
            environment |= _QUICK_POCL
        task = pickle.dumps((self._libraries, "cpu" if on_cpu else target, calls, enough))
        command = [sys.executable, "-m", "fuzz.worker"]
        done = subprocess.run(command, input=task, capture_output=True, env=environment)
        lines = [json.loads(line) for line in done.stdout.splitlines() if line.startswith(b"{")]
        reports = [line for line in lines if "difference" in line]
        if done.returncode:
            ours = lines and "stock" in lines[-1]
            who = "cyoffload" if ours else "the oracle or the harness"
            log = " ".join(done.stderr.decode(errors="replace").split())
            log = log.partition("Extension modules:")[0][-600:]
            crash = {"difference": f"{who} ended with status {done.returncode}: {log}"}
            # GCC may turn `a - b / (c + 1)` into `a + b / ~c`, which traps for the lowest `b`.
            if not ours and done.returncode == -signal.SIGFPE:
                crash = {"difference": None}
            reports[min(len(reports), len(calls) - 1) :] = [crash]
        return reports
