"""Finds a module's regions, and has the runtime build the code for each."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property, partial
from itertools import count
from typing import Any

from .. import _runtime
from .blocks import block_around, has_thread_state, owns_scratch
from .header import Header
from .lending_nodes import Need
from .lowering import Lowered, lower
from .lowering.host import Slot
from .lowering.usage import Effects, Usage
from .refusal import Unsupported
from .report import RegionReport, file_name
from .tree import Module, Site

_ASSUMPTION_FAILED = (
    "something differs from what the build assumed: the size of a C type, a function pointer, a "
    "method that a subclass replaces, an object that is None, or a pointer to one of the loop's "
    "variables.\nThe page on coverage lists these assumptions."
)


@dataclass(eq=False)
class Region:
    site: Site
    symbol: str
    built: Any  # The fields of the runtime's BuiltRegion.
    lowered: Lowered | None
    report: RegionReport
    stand_in: Any  # What the trace lists when an assumption does not hold.
    # Its variables that may hold lent buffers, with what the original code would need of each.
    views: dict[Any, Need] = field(default_factory=dict)

    def __deepcopy__(self, memo: dict[int, Any]) -> "Region":
        return self  # Cython copies `finally` clauses, with the loops in them.

    def slot(self, name: str) -> Slot:
        assert self.lowered is not None
        return self.lowered.slots[name]

    @property
    def is_taken(self) -> bool:
        """Whether it is known how to get the answer of a build without OpenMP."""
        return bool(self.built["devices"] or self.built["serial"])

    @cached_property
    def block(self) -> Any:
        """The `with parallel():` block around the loop, if any."""
        return block_around(self.site)


class RegionFinder:
    def __init__(self, module: Module, header: Header, cplus: bool) -> None:
        self.module, self.header, self.cplus = module, header, cplus
        self.effects, self.numbers = Effects(), count()

    def find(self, refusal: Unsupported | None = None) -> list[Region]:
        """With a refusal, every region is left to Cython for that reason."""
        regions = [self._region(site, refusal) for site in self.module.loops]
        blocks = {region.block for region in regions} - {None}
        for block in blocks:
            members = [region for region in regions if region.block is block]
            if (left := _forces_team(block, members)) is None:
                continue
            shared = Unsupported(
                "is in a parallel block with a loop that is left to Cython",
                "Give that loop a block of its own.",
            )
            shared.line = left.report.line
            for number, region in enumerate(regions):
                if region in members and region.is_taken:
                    regions[number] = self._region(region.site, shared)
        return regions

    def _region(self, site: Site, refusal: Unsupported | None) -> Region:
        def lower_loop() -> Lowered:
            return lower(Usage(site, self.module, self.effects), self.header.ir_options, self.cplus)

        return self.build(site, "prange", lower_loop, refusal)

    def build(
        self, site: Site, form: str, lower_it: Callable[[], Lowered], refusal: Unsupported | None
    ) -> Region:
        """`form` is the report's kind."""
        lowered = None
        try:
            lowered = None if refusal else lower_it()
        except Unsupported as error:
            refusal = error
        except RecursionError:
            refusal = Unsupported(
                "is nested too deeply for Python's recursion limit",
                "Shorten its longest expression, `elif` chain or chain of helpers.",
            )
        except Exception as error:  # A fault of ours must not fail the user's build.
            refusal = Unsupported(
                f"met an internal error in cyoffload ({type(error).__name__}: {error})",
                "Please report it, with the loop's source.",
            )
        source, line, _ = site.node.pos
        symbol, ir = f"cyoffload_region{next(self.numbers)}", lowered.ir if lowered else ""
        file, function = file_name(source), site.function_name
        build = partial(
            _runtime.build_region, file=file, function=function, line=line, pin=self.header.device
        )
        built = build(
            symbol=symbol,
            ir=ir,
            reason=str(refusal or ""),
            own_scratch=form == "prange" and owns_scratch(site),
            # Made-up arguments would not keep a start such as `k + 1` beyond `k`.
            yields=form == "range" and lowered is not None and site.node.bound1.is_literal,
        )
        reason_line = refusal.line if refusal else built["reason_line"]
        report = RegionReport(
            file, line, function, form, built["devices"], built["reason"], reason_line, ir
        )
        stand_in = None
        if lowered and (lowered.assumptions or lowered.distinctions):
            stand_in = build(symbol=f"{symbol}_assumed", reason=_ASSUMPTION_FAILED)
        return Region(site, symbol, built, lowered, report, stand_in)


def _forces_team(block: Any, regions: list[Region]) -> Region | None:
    """A loop that would lose its threads, for no gain in safety, if the block ran only once."""
    if not has_thread_state(block) or any(region.built["serial"] for region in regions):
        return None
    return next((region for region in regions if not region.is_taken), None)
