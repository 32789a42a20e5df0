"""`cyoffload build`: `cythonize -i`, with the loops offloaded."""

import argparse
import sys
import tempfile
from contextlib import chdir
from typing import Any

from Cython.Build import Cythonize
from setuptools import Distribution

from ..build import cythonize
from .errors import CommandError


class _LooseModules(Distribution):
    def parse_config_files(self, *_: Any, **__: Any) -> None:
        """Reads only compiler settings. A project's layout would stop the build, or misplace it."""
        super(Distribution, self).parse_config_files()


def _compile_in_place(job: tuple[str | None, list[Any]]) -> None:
    from distutils.core import setup  # The copy that setuptools provides.

    folder, modules = job
    with chdir(folder or "."), tempfile.TemporaryDirectory() as objects:
        words = ["build_ext", "--inplace", "--build-temp", objects]
        setup(distclass=_LooseModules, script_args=words, ext_modules=modules)


def run(options: argparse.Namespace) -> int:
    sys.argv[0] = "cyoffload build"  # For its usage line and messages.
    Cythonize.cythonize = cythonize
    Cythonize.run_distutils = _compile_in_place
    try:
        Cythonize.main(["--inplace", *options.passed_on])
    except Exception as error:  # Cython, or the C compiler, has already printed the details.
        raise CommandError(f"failed: {error}") from None
    return 0
