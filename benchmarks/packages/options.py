"""The options that the commands of this folder share."""

import argparse
from collections.abc import Collection
from pathlib import Path

import cyoffload

from ..cases import FOLDER


def absolute(text: str) -> Path:
    return Path(text).absolute()


def known_pin(text: str) -> str:
    try:
        return cyoffload.device(text).name
    except cyoffload.DeviceError as error:
        raise argparse.ArgumentTypeError(str(error)) from None


def make_parser(module: str, description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(f"python -m {module}", description=description)
    add = parser.add_argument
    add("--sdists", type=absolute, default=FOLDER / "sdists", help="filled as they are needed")
    add("--folder", type=absolute, default=FOLDER / "packages", help="where builds are kept")
    add("--cflags", default="-O3", help="write as --cflags=-O0, which builds much faster")
    return parser


def add_packages(parser: argparse.ArgumentParser, names: Collection[str]) -> None:
    def known(name: str) -> str:
        if name not in names:
            raise argparse.ArgumentTypeError(f"no {name}; choose from {', '.join(names)}")
        return name

    help_text = f"default: {' '.join(names)}"
    parser.add_argument("packages", nargs="*", type=known, default=list(names), help=help_text)
