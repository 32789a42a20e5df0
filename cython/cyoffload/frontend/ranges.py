"""Plain `for ... in range` loops, as regions. The outermost that may be independent is taken."""

from functools import partial
from typing import Any

from Cython.Compiler import ExprNodes, Nodes

from .launch import CALL, OUTCOME, Launch
from .lowering import Lowered, lower
from .lowering.usage import RangeUsage
from .nodes import initialise_slots
from .refusal import Unsupported
from .regions import Region, RegionFinder
from .scope_nodes import ScopeMember
from .tree import Site, kind, walk
from .writing import on_every_exit

_FIRST, _TRIPS = "__pyx_offload_first", "__pyx_offload_count"


def find_ranges(finder: RegionFinder, refusal: Unsupported | None) -> list[Region]:
    """Those that are left to Cython are listed too, for their reasons."""
    regions: list[Region] = []
    taken: set[Any] = set()
    for site in finder.module.ranges:
        in_team = any(isinstance(node, Nodes.ParallelStatNode) for node in site.ancestors)
        if not in_team and taken.isdisjoint(site.ancestors):
            regions.append(finder.build(site, "range", partial(_lower, finder, site), refusal))
            if regions[-1].built["devices"]:
                taken.add(site.node)
    return regions


def _lower(finder: RegionFinder, site: Site) -> Lowered:
    loop = site.node
    if kind(loop) != "ForFromStatNode" or not (loop.target.is_name and loop.target.type.is_int):
        raise Unsupported(
            "counts with a Python object",
            "Give its variable a C integer type, and its step a constant value.",
        )
    if any(isinstance(node, Nodes.ParallelStatNode) for node in walk(loop.body)):
        raise Unsupported("holds a prange, which is a region itself", "Nothing needs to change.")
    usage = RangeUsage(site, finder.module, finder.effects)
    return lower(usage, finder.header.own_ir_options, finder.cplus)


def attach_ranges(regions: list[Region]) -> None:
    for region in regions:
        loop = region.site.node
        loop.__class__, loop.region = LaunchedLoop, region
        initialise_slots(region)


class LaunchedLoop(ScopeMember, Nodes.ForFromStatNode):
    """Cython's own loop follows the launch, and starts where that ended."""

    region: Region
    bound1: Any
    bound2: Any
    relation1: str

    def generate_execution_code(self, code: Any) -> None:
        code.mark_pos(self.pos)
        first, limit, relation = self.bound1, self.bound2, self.relation1
        for bound in (first, limit):
            bound.generate_evaluation_code(code)
        if self.step:
            self.step.generate_evaluation_code(code)
        code.begin_block()
        launch = self._launch(code)
        self.bound1 = ExprNodes.RawCNameExprNode(self.pos, self.target.type, _FIRST)
        self.bound2, self.relation1 = ExprNodes.CloneNode(limit), relation[0] + "="
        with on_every_exit(code, lambda _: launch.finish()):
            super().generate_execution_code(code)
        self.bound1, self.bound2, self.relation1 = first, limit, relation
        code.end_block()
        for bound in (first, limit):
            bound.generate_disposal_code(code)
            bound.free_temps(code)

    def _launch(self, code: Any) -> Launch:
        ctype = self.target.type.empty_declaration_code()
        sign = "" if self.relation2[0] == "<" else "-"
        step = f"({sign}(int64_t){self.step.result() if self.step else 1})"
        offset = self.relation_table[self.relation1][0]
        code.putln(f"{ctype} {_FIRST} = {self.bound1.result()}{offset};")
        self._count_trips(code, ctype, sign, step)
        launch = Launch(self.region, code, False, self.repeats_in_scope())
        launch.ask({"nsteps": _TRIPS, "start": _FIRST, "step": step}, "0")
        launch.take_results()
        code.putln(f"if ({OUTCOME} == CYOFFLOAD_DONE) {CALL}.resume = {_TRIPS};")
        code.putln(f"if ({CALL}.resume > 0) {{")
        code.putln(f"{_FIRST} = ({ctype})({_FIRST} + {step} * {CALL}.resume);")
        if self.region.lowered and not self.region.lowered.sets_target:
            code.putln(f"{self.target.result()} = ({ctype})({_FIRST} - {step});")
        code.putln("}")
        return launch

    def _count_trips(self, code: Any, ctype: str, sign: str, step: str) -> None:
        """None, unless C's own comparisons and arithmetic would end the loop after that many."""
        limit, relation = self.bound2.result(), self.relation2
        distance = f"{sign}((uint64_t){limit} - (uint64_t){_FIRST}) - {int('=' not in relation)}"
        begins = f"{_FIRST} {relation} {limit}"
        if sign and not self.target.type.signed:  # Cython keeps such a counter one step ahead.
            size = self.step.result() if self.step else 1
            begins += f" && ({ctype})({_FIRST} + {size}) {relation} {limit} + {size}"
        code.putln(f"int64_t {_TRIPS} = 0;")
        code.putln(f"if ({begins} && {distance} < (uint64_t)1 << 62) {{")
        code.putln(f"{_TRIPS} = (int64_t)({distance}) / ({sign}{step}) + 1;")
        last = f"((int64_t){_FIRST} + {step} * ({_TRIPS} - 1))"
        code.putln(f"if ((int64_t)({ctype}){last} != {last}) {_TRIPS} = 0;")
        code.putln("}")
