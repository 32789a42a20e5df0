"""The `%%cyoffload` cell magic."""

import inspect
import shlex
import sys
import time
from collections import Counter
from functools import partial

import setuptools  # noqa: F401  It provides the distutils that Cython's magic imports.
from Cython.Build.IpythonMagic import CythonMagics
from IPython.core.error import UsageError
from IPython.core.magic import Magics, cell_magic, magics_class
from IPython.core.magic_arguments import MagicArgumentParser
from IPython.display import HTML, display

import cyoffload

from ..display import explanation
from ..frontend.header import read_header
from . import cells, progress

_OWN_OPTIONS = MagicArgumentParser("%%cyoffload")
_OWN_OPTIONS.add_argument("--device")
_OWN_OPTIONS.add_argument("--explain", action="store_true")
_OWN_OPTIONS.add_argument("-h", "--help", action="store_true")


@magics_class
class CyoffloadMagics(Magics):
    @cell_magic
    def cyoffload(self, line: str, cell: str) -> None:
        """Compiles a Cython cell with its loops offloaded, and imports all that it defines.

        It takes the options of `%%cython`, but needs none for OpenMP, and two more:

        --device NAME   Pins the cell's loops: auto, cpu, opencl, cuda, cuda:1, off, ...
        --explain       Shows where each loop can run and what was done to it, or why not.
        """
        try:
            own, words = _OWN_OPTIONS.parse_known_args(shlex.split(line))
            first_line = _header(own.device, cell)
        except ValueError as error:
            raise UsageError(str(error)) from None
        if own.help:
            print(
                inspect.getdoc(self.cyoffload),
                CythonMagics.cython.parser.format_usage(),
                sep="\n\n",
            )
            return
        options, unknown = CythonMagics.cython.parser.parse_known_args(words)
        if unknown:
            raise UsageError(
                f"unknown options: {shlex.join(unknown)}. "
                "The choices are --device NAME, --explain and those of %%cython."
            )
        # With a line in place of the magic's, line numbers are those that the editor shows.
        code = f"{first_line}\n{cell}\n"
        if options.force:
            code += f"# {time.time()}\n"

        recipe = shlex.join(words), code
        started = time.monotonic()
        built = cells.build(*recipe, partial(progress.shown, "building the cell"))
        if built.remarks:
            print(built.remarks, file=sys.stderr)
        if built.remarks is not None and not own.explain:
            print(f"cyoffload: built in {time.monotonic() - started:.1f} s; {_summary(built)}")
        CythonMagics(self.shell)._import_all(cells.load(*recipe))

        if own.explain:
            source = f"%%cyoffload {line}\n{cell}"
            display(explanation.Explanation(built.regions, {built.source.name: source}))
        if options.annotate:
            page = built.source.with_suffix(".html").read_text(encoding="utf-8")
            display(HTML(CythonMagics.clean_annotated_html(page)))


def _header(device: str | None, cell: str) -> str:
    if device is None:
        return ""
    if read_header(cell.splitlines()).device:
        raise ValueError("the cell's header names a device too; remove that, or --device")
    pin = cyoffload.device(device)
    with pin:  # A missing device is better reported now than by the first call.
        return f"# cyoffload: device={pin.name}"


def _summary(built: cells.Built) -> str:
    outcomes = Counter(explanation.outcome(region) for region in built.regions)
    text = "; ".join(
        f"{count} {'loop' if count == 1 else 'loops'} {what}" for what, count in outcomes.items()
    )
    held_back = not built.regions or any(region.reason for region in built.regions)
    return (text or "no loop was taken") + (" (--explain says why)" if held_back else "")
