"""Adds two stages to the pipeline of stock Cython: one for slice expressions, one for regions."""

import contextlib
import io
import os
from dataclasses import replace
from pathlib import Path
from typing import Any

import Cython
from Cython.Compiler import Errors, Main, Options, Pipeline
from Cython.Compiler.ParseTreeTransforms import AnalyseExpressionsTransform

from .header import HeaderError, read_header
from .lending import attach_lending
from .nodes import attach
from .ranges import attach_ranges, find_ranges
from .refusal import Unsupported
from .regions import Region, RegionFinder
from .report import RegionReport, append_report
from .scopes import ScopeFinder
from .slices.blind import blind_statements
from .slices.copies import Copy, find_copies
from .slices.recognition import mark_candidates
from .slices.sweeps import FoundSweep, find_sweeps
from .tree import Module

_KNOWN_VERSIONS = ("3.0", "3.1", "3.2", "3.3")


class _Stage:
    """Runs last, so that it sees the very tree that the C is written from, with .pxd code in it."""

    def __init__(self, cplus: bool) -> None:
        self.cplus = cplus
        self.reports: list[RegionReport] = []

    def __call__(self, root: Any) -> Any:
        source = root.pos[0]
        try:
            header = read_header(source.get_lines())
        except HeaderError as error:
            raise Errors.CompileError((source, error.line, 0), str(error)) from None
        refusal = _reason_to_stand_aside(header.device)
        module = Module(root)
        finder = RegionFinder(module, header, self.cplus)
        regions = finder.find(refusal)
        ranges = find_ranges(finder, refusal) if header.range_loops else []
        slices: list[FoundSweep | Copy] = [*find_sweeps(finder, refusal)]
        slices += find_copies(finder, refusal)
        if refusal is None:
            taken = [region for region in ranges if region.built["devices"]]
            ScopeFinder(module, regions + taken, blind_statements(module, slices)).attach()
            attach(regions)
            attach_ranges(taken)
            for statement in slices:
                statement.attach()
            attach_lending(module, regions + taken, slices)
        found: list[Region | FoundSweep | Copy] = [*regions, *ranges, *slices]
        reports = (
            replace(each.report, resident=getattr(each.site.node, "in_scope", False))
            for each in found
        )
        self.reports = sorted(reports, key=lambda report: (report.file, report.line))
        return root


def _knows_cython() -> bool:
    return ".".join(Cython.__version__.split(".")[:2]) in _KNOWN_VERSIONS


def _reason_to_stand_aside(device: str) -> Unsupported | None:
    if not _knows_cython():
        return Unsupported(
            f"is compiled by Cython {Cython.__version__}, which cyoffload does not know",
            f"Use Cython {_KNOWN_VERSIONS[0]} to {_KNOWN_VERSIONS[-1]}, or a newer cyoffload.",
        )
    if device == "off":
        return Unsupported("is in a file whose header says device=off", "Remove that option.")
    return None


class _HookedPipeline:
    def __init__(self, stock: Any) -> None:
        self.stock = stock

    def __call__(self, context: Any, options: Any, result: Any, *rest: Any, **named: Any) -> Any:
        stage = _Stage(bool(options.cplus))

        def offload_regions(root: Any) -> Any:
            stage(root)
            append_report(result.main_source_file, stage.reports)
            return root

        before, after = _split(self.stock(context, options, result, *rest, **named))
        return [*before, offload_regions, *after]


def _split(pipeline: list[Any]) -> tuple[list[Any], list[Any]]:
    """The stages before C is written, which now take slice expressions too; and the rest."""
    if _knows_cython():
        pipeline = Pipeline.insert_into_pipeline(
            pipeline, mark_candidates, before=AnalyseExpressionsTransform
        )
    position = pipeline.index(Pipeline.abort_on_errors) + 1
    return pipeline[:position], pipeline[position:]


def _stock_pipeline() -> Any:
    create = Pipeline.create_pyx_pipeline
    return create.stock if isinstance(create, _HookedPipeline) else create


def install() -> None:
    """Hooks every later Cython compile of this process. A second call does nothing."""
    Pipeline.create_pyx_pipeline = _HookedPipeline(_stock_pipeline())


def uninstall() -> None:
    """Undoes `install`."""
    Pipeline.create_pyx_pipeline = _stock_pipeline()


def explain(path: str | os.PathLike[str], **options: Any) -> list[RegionReport]:
    """Reports on each region of a file, and writes nothing.

    `options` are those of Cython's `CompilationOptions`, such as `include_path`, `cplus` and
    `compiler_directives`. Raises `ValueError` when Cython cannot compile the file.
    """
    file = Path(path).absolute()
    if not file.is_file():
        raise ValueError(f"{path}: there is no such file")
    settings = Options.CompilationOptions(Options.default_options, **options)
    settings.configure_language_defaults(file.suffix[1:])
    context = Main.Context.from_options(settings)
    name = Main.EncodedString(context.extract_module_name(str(file), settings))
    source = Main.CompilationSource(
        Main.FileSourceDescriptor(str(file), os.fspath(path)), name, str(Path.cwd())
    )
    result = Main.create_default_resultobj(source, settings)
    stage = _Stage(bool(settings.cplus))
    stages, _ = _split(_stock_pipeline()(context, settings, result, py=file.suffix == ".py"))
    with contextlib.redirect_stderr(io.StringIO()) as messages:
        Errors.init_thread()
        Errors.open_listing_file(None)
        error, _ = Pipeline.run_pipeline([*stages, stage], source)
    if error is not None:
        raise ValueError(f"Cython cannot compile {path}:\n{messages.getvalue() or error}")
    return stage.reports
