"""`python -m cyoffload.notebook.builder FOLDER OPTIONS < CELL` builds a cell as `%%cython` would.

A process of its own keeps the compilers' state and output away from the notebook's threads.
"""

import os
import shlex
import shutil
import sys
from pathlib import Path

from setuptools.errors import CCompilerError

from .. import _hooking, frontend
from .sources import record_sources


def main(folder: Path, line: str, code: str) -> int:
    from Cython.Build.IpythonMagic import CythonMagics  # Needs the distutils of setuptools.

    options = CythonMagics.cython.parser.parse_args(shlex.split(line))
    if os.name == "posix":
        options.compile_args.insert(0, "-g0")  # Debugging information is slow to make.
    name = options.name or f"_cell_{folder.name[:10]}"
    os.environ["CYOFFLOAD_REPORT"] = str(folder / f"{name}.json")

    stock = CythonMagics(shell=None)
    _hooking.install()
    frontend.omit_from_names(folder)  # It is renamed after the build.
    extensions = stock._cythonize(name, code, str(folder), options, quiet=options.quiet)
    if not extensions:
        return 1
    record_sources(folder / f"{name}.pyx")
    try:
        if options.pgo and os.name == "posix":
            if os.fork() == 0:  # The profile is written only when its process ends.
                stock._profile_pgo_wrapper(extensions[0], str(folder))
                return 0
            if os.wait()[1] != 0:
                return 1
        step = "use" if options.pgo else None
        stock._build_extension(extensions[0], str(folder), None, step, options.quiet)
    except CCompilerError as error:
        print(error)
        return 1
    for objects in filter(Path.is_dir, folder.iterdir()):
        shutil.rmtree(objects)
    if options.quiet:
        Path(extensions[0].sources[0]).unlink()
    return 0


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]), sys.argv[2], sys.stdin.read()))
