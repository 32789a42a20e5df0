"""A sweep evaluates one expression for each element of some views, and stores or folds it."""

from dataclasses import dataclass
from functools import partial
from typing import Any

from Cython.Compiler import ExprNodes, Nodes, PyrexTypes

from ..lowering import c_types
from ..lowering.rules.sweeps import ITEM, UNIFORM
from ..lowering.sweeps import lower_sweep
from ..refusal import Unsupported
from ..regions import Region, RegionFinder
from ..report import RegionReport
from ..scope_nodes import ScopeMember
from ..tree import Site
from .sweep_code import SweepWriter


class _Placeholder(ExprNodes.AtomicExprNode):
    prefix: str
    number: int

    def analyse_types(self, env: Any) -> Any:
        return self

    def is_simple(self) -> bool:
        return True

    def generate_result_code(self, code: Any) -> None:
        pass

    def calculate_result_code(self) -> str:
        return f"{self.prefix}{self.number}"


class Item(_Placeholder):
    """The current element of one of the sweep's views."""

    prefix = ITEM


class Uniform(_Placeholder):
    """A value that is the same for all elements."""

    prefix = UNIFORM


class Sweep(ScopeMember):
    """`views` and `uniforms` are evaluated once, and `value` for each element."""

    views: list[Any]
    uniforms: list[Any]
    value: Any
    fold: str | None = None  # Without one, the first view is the target.
    regions: tuple[Any, ...] = ()  # For a flat run of elements, then for the full rank.

    @property
    def rank(self) -> int:
        return max(int(view.type.ndim) for view in self.views)

    def _write(self, code: Any, result: str = "") -> None:
        operands = [*self.views, *self.uniforms]
        for operand in operands:
            operand.generate_evaluation_code(code)
        SweepWriter(self, code).write(result)
        for operand in operands:
            operand.generate_disposal_code(code)
            operand.free_temps(code)


class SliceAssignment(Sweep, Nodes.StatNode):
    child_attrs = ("views", "uniforms", "value")

    def analyse_expressions(self, env: Any) -> Any:
        return self

    def generate_function_definitions(self, env: Any, code: Any) -> None:
        for operand in (*self.views, *self.uniforms):
            operand.generate_function_definitions(env, code)

    def generate_execution_code(self, code: Any) -> None:
        code.mark_pos(self.pos)
        self._write(code)


class SliceReduction(Sweep, ExprNodes.ExprNode):
    subexprs = ("views", "uniforms", "value")
    is_temp = True

    def analyse_types(self, env: Any) -> Any:
        return self

    def generate_evaluation_code(self, code: Any) -> None:
        self.allocate_temp_result(code)
        self._write(code, self.result())


def fold_types(fold: str, ctype: Any) -> tuple[Any, Any] | None:
    """The types of the running total and, as in the .pxd, of the result; None if there are none."""
    bare = c_types.bare(ctype)
    if not bare.is_numeric or (bare.is_complex and fold != "sum"):
        return None
    if bare.is_int:
        total = PyrexTypes.c_longlong_type if bare.signed else PyrexTypes.c_ulonglong_type
        return total, total if fold == "sum" else ctype
    least = PyrexTypes.c_double_complex_type if bare.is_complex else PyrexTypes.c_double_type
    return PyrexTypes.widest_numeric_type(least, bare), ctype


@dataclass(frozen=True)
class FoundSweep:
    site: Site
    regions: tuple[Region, ...]

    @property
    def report(self) -> RegionReport:
        return self.regions[-1].report

    @property
    def may_stay(self) -> bool:
        """Whether its launches read nothing but its views and the sweep's own variables."""
        lowered = self.regions[-1].lowered
        if lowered is None or "opencl" not in self.report.devices or lowered.distinctions:
            return False
        entries = {part for slot in lowered.slots.values() for part in slot.value}
        return all(
            isinstance(entry, str) or entry.is_const or entry.type.is_const for entry in entries
        )

    def attach(self) -> None:
        self.site.node.regions = self.regions


def find_sweeps(finder: RegionFinder, refusal: Unsupported | None) -> list[FoundSweep]:
    def region(site: Site, rank: int) -> Region:
        options = finder.header.own_ir_options
        lower = partial(lower_sweep, site, finder.module, rank, options, finder.cplus)
        return finder.build(site, "slice", lower, refusal)

    return [
        FoundSweep(site, tuple(region(site, rank) for rank in sorted({1, site.node.rank})))
        for site in finder.module.sweeps
    ]
