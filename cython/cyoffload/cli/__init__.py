"""The `cyoffload` command. Each subcommand is a module here with a function `run`."""

import argparse
import importlib
import os
import sys
from collections.abc import Sequence

import cyoffload

from .errors import CommandError


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="cyoffload", description="Runs Cython's prange loops on the CPU, OpenCL or CUDA."
    )
    parser.add_argument("--version", action="version", version=cyoffload.__version__)
    commands = parser.add_subparsers(dest="subcommand", required=True, metavar="COMMAND")

    def add(name: str, text: str) -> argparse.ArgumentParser:
        return commands.add_parser(name, help=text, description=text)

    add("build", "build modules next to their sources, as `cythonize -i` does")

    wrap = add("wrap", "run a build with every Cython compile inside it hooked")
    wrap.add_argument("command", nargs=argparse.REMAINDER, help="the build and its arguments")

    explain = add("explain", "say where each loop of a file can run, and why not elsewhere")
    explain.add_argument("files", nargs="+", metavar="FILE")
    form = explain.add_mutually_exclusive_group()
    form.add_argument("--json", action="store_true", help="print a list, with an entry a region")
    form.add_argument("--show", choices=["ir", "cpu", "opencl", "cuda"], help="print the code")
    form.add_argument("--html", action="store_true", help="print a page with the marked source")
    explain.add_argument(
        "--require",
        type=str.lower,
        choices=["cpu", "opencl", "cuda"],
        help="fail if a prange loop cannot run there; this machine needs no such device",
    )
    explain.add_argument("-I", "--include-dir", action="append", default=[], metavar="FOLDER")
    explain.add_argument("-X", "--directive", action="append", default=[], metavar="NAME=VALUE")
    explain.add_argument(
        "-E", "--compile-time-env", action="append", default=[], metavar="NAME=VALUE"
    )
    explain.add_argument("-+", "--cplus", action="store_true", help="read the files as C++")

    add("devices", "list the devices found, and say why a kind is missing")
    cache = add("cache", "show or clear the kernels, timings and notebook cells kept on disk")
    cache.add_argument("action", nargs="?", choices=["show", "clear"], default="show")
    cache.add_argument("--clear", action="store_true", help="the same as `clear`")
    add("demo", "build an example and time it on each device, beside stock Cython")
    return parser


def main(command_line: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if command_line is None else command_line)
    # What follows `build` is for `cythonize` to parse.
    passed_on = words[1:] if words[:1] == ["build"] else []
    options = make_parser().parse_args(words[: len(words) - len(passed_on)])
    options.passed_on = passed_on
    try:
        return importlib.import_module(f".{options.subcommand}", __name__).run(options)
    except CommandError as error:
        print(f"cyoffload {options.subcommand}: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:  # As with `| head`. The flush at exit must not fail again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
