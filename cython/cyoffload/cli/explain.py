"""`cyoffload explain`: where each region of a file can run, and why not elsewhere."""

import argparse
import json
import sys
from contextlib import redirect_stdout
from dataclasses import replace
from pathlib import Path

from Cython.Build import Cythonize, Dependencies

from .. import _runtime, frontend
from ..display import explanation, markup
from ..frontend import RegionReport
from .errors import CommandError

JSON_FIELDS = ("file", "line", "function", "kind", "devices", "reason")


def run(options: argparse.Namespace) -> int:
    if _runtime.table is None:
        raise CommandError("cyoffload's pure-Python wheel leaves every loop to stock Cython.")
    # Cython's own remarks must not end up in the JSON.
    with redirect_stdout(sys.stderr):
        regions = [region for file in options.files for region in regions_of(file, options)]
    if options.json:
        entries = [{field: getattr(region, field) for field in JSON_FIELDS} for region in regions]
        print(json.dumps(entries, indent=2))
    elif options.show:
        print("\n".join(code(region, options.show) for region in regions) or explanation.NO_REGIONS)
    elif options.html:
        title = f"cyoffload explain {' '.join(options.files)}"
        print(markup.page(title, explanation.Explanation(regions)._repr_html_()))
    else:
        print(explanation.Explanation(regions))
    if options.require:
        require(regions, options.require)
    return 0


def regions_of(file: str, options: argparse.Namespace) -> list[RegionReport]:
    if not Path(file).is_file():
        raise CommandError(f"{file}: no such file")
    words = [f"-X{text}" for text in options.directive]
    words += [f"-E{text}" for text in options.compile_time_env]
    try:
        settings, _ = Cythonize.parse_args([*words, "FILE"])
        header = Dependencies.parse_dependencies(file)[3].values  # Its `# distutils:` lines.
        regions = frontend.explain(
            file,
            include_path=[".", *options.include_dir],
            compiler_directives=settings.directives,
            compile_time_env=settings.compile_time_env,
            cplus=options.cplus or header.get("language") == "c++",
        )
    except (ValueError, OSError) as error:
        raise CommandError(str(error)) from None
    # Name the file as the user did; regions of included files keep their own.
    same = Path(file).resolve()
    return [replace(r, file=file) if Path(r.file).resolve() == same else r for r in regions]


def code(region: RegionReport, form: str) -> str:
    heading = "".join(f"// {line}\n" for line in explanation.verdict(region).splitlines())
    return heading + explanation.code(region, form)


def require(regions: list[RegionReport], device: str) -> None:
    missed = [r for r in regions if r.kind == "prange" and device not in r.devices]
    if missed:
        places = "".join(f"\n    {r.file}:{r.line} in {r.function}" for r in missed)
        raise CommandError(f"these prange loops cannot run on {device}:{places}")
