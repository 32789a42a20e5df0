"""`cyoffload build`: `cythonize -i`, with the loops offloaded."""

import argparse
import sys

from Cython.Build import Cythonize

from ..build import cythonize
from .errors import CommandError


def run(options: argparse.Namespace) -> int:
    sys.argv[0] = "cyoffload build"  # For its usage line and messages.
    Cythonize.cythonize = cythonize
    try:
        Cythonize.main(["--inplace", *options.passed_on])
    except Exception as error:  # Cython, or the C compiler, has already printed the details.
        raise CommandError(f"failed: {error}") from None
    return 0
