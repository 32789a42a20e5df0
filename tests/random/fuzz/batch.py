"""Builds many programs as one module, and has workers call them."""

import json
import os
import pickle
import re
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import oracle

from .arguments import Arguments, Call
from .program import Program, functions_at, module_source

INSTRUCTION_SETS = ("baseline", "avx2", "avx512")


@dataclass(frozen=True)
class Outcome:
    program: Program
    call: Call
    target: str  # An instruction set of the CPU, or a device's name.
    difference: str | None
    misses: tuple = ()  # For each launch, why it did not run on the target, or None.
    kernels: tuple = ()  # The kinds that ran, other than a thread for each iteration.

    def __str__(self):
        arguments = Arguments(self.program, self.call)
        heading = f"{self.target}, call {self.call.seed}: {self.difference}"
        return f"# {heading}\n# {arguments}\n{self.program.source()}"


class BuildError(Exception):
    """cyoffload cannot build a module that stock Cython can."""


class Batch:
    """`programs` are those that stock Cython accepts, by their functions' names."""

    def __init__(self, programs, openmp=False):
        self.programs = {f"f{number}": program for number, program in enumerate(programs)}
        self._folder = tempfile.TemporaryDirectory(prefix="cyoffload-random-")
        self._openmp = openmp
        self._libraries = []

    def __enter__(self):
        # The folder's name keeps two batches of the same programs from sharing their files.
        stem = "random_" + Path(self._folder.name).name.rpartition("-")[2]
        source = Path(self._folder.name, f"{stem}.pyx")
        self._libraries.append(self._build_oracle(source))
        try:
            ours = oracle.compile_module(source, offload=True, openmp=self._openmp)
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
                return oracle.compile_module(source, offload=False)
            except AssertionError as error:
                lines = re.findall(r"(?m)^(?!warning|performance)\S*\.pyx:(\d+):\d+: ", str(error))
                if not lines:
                    raise
                for name in functions_at(text, map(int, lines)):
                    del self.programs[name]

    def run(self, target, calls_for):
        """The outcome of each call that `calls_for` gives for each program."""
        calls = [(name, p, call) for name, p in self.programs.items() for call in calls_for(p)]
        outcomes = []
        while pending := calls[len(outcomes) :]:
            reports = self._start_worker(target, pending)
            for (_, program, call), report in zip(pending, reports, strict=False):
                outcomes.append(Outcome(program, call, target, **report))
        return outcomes

    def _start_worker(self, target, calls):
        """Its reports, of which the last tells of its crash, if any."""
        on_cpu = target in INSTRUCTION_SETS
        paths = [str(Path(__file__).parents[up]) for up in (1, 2)]
        environment = os.environ | {
            "PYTHONPATH": os.pathsep.join([*paths, *sys.path]),
            "CYOFFLOAD_INSTRUCTION_SET": target if on_cpu else "",
            "CYOFFLOAD_CACHE_DIR": self._folder.name,
            "POCL_CACHE_DIR": self._folder.name,
            "OPENBLAS_NUM_THREADS": "1",
        }
        task = pickle.dumps((self._libraries, "cpu" if on_cpu else target, calls))
        command = [sys.executable, "-m", "fuzz.worker"]
        done = subprocess.run(command, input=task, capture_output=True, env=environment)
        lines = [json.loads(line) for line in done.stdout.splitlines() if line.startswith(b"{")]
        reports = [line for line in lines if "difference" in line]
        if done.returncode:
            who = "cyoffload" if lines and "stock" in lines[-1] else "the oracle or the harness"
            log = " ".join(done.stderr.decode(errors="replace").split())
            log = log.partition("Extension modules:")[0][-600:]
            crash = {"difference": f"{who} ended with status {done.returncode}: {log}"}
            reports[min(len(reports), len(calls) - 1) :] = [crash]
        return reports
