"""`cyoffload wrap`: runs a build with every Cython compile inside it hooked."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from .. import _runtime
from .errors import CommandError

SITE = Path(__file__).parent / "site"
WITNESS = "CYOFFLOAD_WRAP_WITNESS"

HOOKED_NOTHING = """\
the command ran no Cython compile that could be hooked.
    With pip, pass --no-build-isolation, and --no-binary NAME --no-cache-dir for a package
    from an index. With `python -m build`, pass --no-isolation. If the build was up to date,
    or uses C files that came with the sources, remove its build folder or those files."""


def join() -> None:
    """Hooks this process, which is part of a wrapped build, and tells `wrap` so."""
    from .. import _hooking

    _hooking.install()
    Path(os.environ[WITNESS]).touch()


def run(options: argparse.Namespace) -> int:
    command = options.command[1:] if options.command[:1] == ["--"] else options.command
    if not command:
        raise CommandError("name a build, as in: cyoffload wrap pip install --no-build-isolation .")
    with tempfile.TemporaryDirectory(prefix="cyoffload-wrap-") as folder:
        witness = Path(folder, "hooked")
        report = Path(os.environ.get("CYOFFLOAD_REPORT") or Path(folder, "report")).absolute()
        earlier_compiles = len(read_lines(report))
        search_path = [str(SITE), *filter(None, [os.environ.get("PYTHONPATH")])]
        environment = os.environ | {
            "PYTHONPATH": os.pathsep.join(search_path),
            "CYOFFLOAD_REPORT": str(report),
            WITNESS: str(witness),
        }
        try:
            status = subprocess.run(command, env=environment).returncode
        except OSError as error:
            raise CommandError(f"cannot run {command[0]}: {error.strerror}") from None
        if status != 0:
            return status if status > 0 else 128 - status  # As a shell reports a signal.
        if not witness.exists():
            raise CommandError(HOOKED_NOTHING)
        print("cyoffload:", summary(read_lines(report)[earlier_compiles:]), file=sys.stderr)
    return 0


def read_lines(report: Path) -> list[bytes]:
    return report.read_bytes().splitlines() if report.exists() else []


def summary(report_lines: list[bytes]) -> str:
    files = {entry["file"]: entry["regions"] for entry in map(json.loads, report_lines)}
    if _runtime.table is None:
        return "this is the pure-Python wheel, so stock Cython compiled everything."
    if not files:
        return "every file was already compiled with the hook."
    devices = [set(region["devices"]) for regions in files.values() for region in regions]
    return (
        f"files compiled: {len(files)}; regions: {len(devices)}; "
        f"for the CPU: {sum('cpu' in each for each in devices)}; "
        f"for a GPU: {sum(bool(each - {'cpu'}) for each in devices)}."
    )
