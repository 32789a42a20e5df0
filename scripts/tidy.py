"""python scripts/tidy.py FILE.cpp... runs clang-tidy, from the repository's root.

Most of its time goes on library headers, so the files of a folder are checked as one unit. Files
that such a unit blames, perhaps only because their private names clash, are then checked alone.
"""

import os
import re
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from itertools import groupby
from pathlib import Path

TIDY = ["clang-tidy-14", "--quiet", "--config-file=.clang-tidy"]
FLAGS = ["-std=c++20", "-I.", "-Iruntime", "-Iruntime/include", "-DMISBEHAVE=abort"]


def faults_of_unit(files: list[Path]) -> str:
    with tempfile.NamedTemporaryFile("w", suffix=".cpp") as unit:
        unit.writelines(f'#include "{file}"\n' for file in files)
        unit.flush()
        command = [*TIDY, unit.name, "--", *FLAGS, "-ferror-limit=0"]
        done = subprocess.run(command, capture_output=True, text=True)
    return f"{done.stdout}{done.stderr}{files[0]} failed.\n" if done.returncode else ""


def faults(files: list[Path]) -> str:
    found = faults_of_unit(files) if files else ""
    if not found or len(files) == 1:
        return found
    named = {Path(name).resolve() for name in re.findall(r"(?m)^(.*):\d+:\d+: error", found)}
    blamed = [file for file in files if file.resolve() in named] or files
    rest = [file for file in files if file not in blamed]
    return "".join(faults([file]) for file in blamed) + faults(rest)


if __name__ == "__main__":
    sources = sorted(map(Path, sys.argv[1:]), key=lambda file: file.parent)
    folders = [list(files) for _, files in groupby(sources, key=lambda file: file.parent)]
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        sys.exit("".join(pool.map(faults, folders)) or 0)
