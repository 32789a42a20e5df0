"""The slice statements of stock Cython. Each keeps its own code, behind a call of the runtime."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from Cython.Compiler import ExprNodes

from ... import _runtime
from ..launch import c_string
from ..lending_nodes import LENT, LENT_COUNT, Need, put_lent, put_needs
from ..lowering import c_types
from ..refusal import Unsupported
from ..regions import RegionFinder
from ..report import RegionReport, file_name
from ..scope_nodes import SCOPE, ScopeMember
from ..tree import Site, kind, propagates_errors
from ..writing import declare
from . import support

_MOST_PARTS = 8
_OUTCOME, _TICKET, _VALUE = "__pyx_offload_copied", "__pyx_offload_ticket", "__pyx_offload_value"


@dataclass(frozen=True)
class Copy:
    """A copy, a fill, `.copy()` or `.copy_fortran()`."""

    site: Site
    symbol: str
    pin: str
    part_size: int  # A device moves an item in parts of this many bytes. 0: it is left to Cython.
    report: RegionReport
    views: dict[Any, Need] = field(default_factory=dict)  # As a region's.

    def __deepcopy__(self, memo: dict[int, Any]) -> "Copy":
        return self  # Cython copies `finally` clauses, with the statements in them.

    @property
    def may_stay(self) -> bool:
        return bool(self.part_size) and kind(self.site.node) in _LAUNCHED

    def attach(self) -> None:
        if self.part_size:
            node = self.site.node
            node.__class__, node.copy = _LAUNCHED.get(kind(node), LaunchedNewCopy), self

    def define(self, code: Any) -> None:
        report = self.report
        fields = (
            *(c_string(report.file), c_string(report.function)),
            c_string(self.pin) if self.pin else 0,
            *(report.line, self.part_size, int(propagates_errors(self.site.function)), 0),
        )
        support.use(code)
        declare(
            code, f"static cyoffload_copy_site {self.symbol} = {{{', '.join(map(str, fields))}}};"
        )


def find_copies(finder: RegionFinder, refusal: Unsupported | None) -> list[Copy]:
    return [_copy(finder, site, refusal) for site in finder.module.copies]


def _copy(finder: RegionFinder, site: Site, refusal: Unsupported | None) -> Copy:
    node, part_size, ir = site.node, 0, ""
    view = node.dst.type if kind(node) in _LAUNCHED else node.function.obj.type
    try:
        if refusal is None:
            size, part_size = _item_layout(view, finder.cplus)
            ir = _runtime.copy_ir(view.ndim, size, part_size, kind(node) == "MemoryCopyScalar")
    except Unsupported as error:
        refusal = error
    source, line, _ = node.pos
    devices = [] if refusal else ["cpu", "opencl", "cuda"]
    file, reason = file_name(source), str(refusal or "")
    report = RegionReport(
        file, line, site.function_name, "slice", devices, reason, 0, ir, is_copy=True
    )
    return Copy(
        site, f"cyoffload_copy{next(finder.numbers)}", finder.header.device, part_size, report
    )


def _item_layout(view: Any, cplus: bool) -> tuple[int, int]:
    if view.dtype.is_pyobject:
        raise Unsupported("copies Python objects", "Use a view of a C type.")
    if any(access != "direct" for access, _ in view.axes):
        raise Unsupported("uses a view whose axes may be indirect", "Declare it as strided.")
    layout = c_types.layout(view.dtype, cplus)
    if layout is None or not 0 < layout[0] <= _MOST_PARTS * layout[1]:
        raise Unsupported(
            f"copies items of type {view.dtype}, which are large or known only to the C compiler",
            "Use a view for each member.",
        )
    return layout[:2]


class _Launched(ScopeMember):
    copy: Copy
    dst: Any

    def _launch(self, code: Any, source: Callable[[], str], stock: Callable[[], None]) -> None:
        """`source` declares what it needs, and gives the initialiser of a `cyoffload_view`."""
        copy, target = self.copy, self.dst
        copy.define(code)
        scope, count = SCOPE if self.in_scope else "0", self.repeats_in_scope() or "0"
        is_copy = isinstance(self, ExprNodes.MemoryCopySlice)
        items = " * ".join(support.axes(target, "shape", is_copy))
        wanted = f"{items} >= CYOFFLOAD_FEW_ITEMS || cyoffload_sees_all(0, {scope})"
        put_lent(code, copy.views)
        code.putln(f"int32_t {_OUTCOME} = CYOFFLOAD_STOCK;")
        code.putln(f"int64_t {_TICKET} = 0;")
        code.putln(f"if ({1 if copy.pin else f'unlikely({LENT_COUNT} || {wanted})'}) {{")
        views = support.describe_view(code, "__pyx_offload_to", target, is_copy), source()
        code.putln(f"const cyoffload_view __pyx_offload_views[] = {{{', '.join(views)}}};")
        code.putln(f"int64_t {_TICKET}_given = 0;")
        code.putln(
            f"{_OUTCOME} = cyoffload_offer_copy(&{copy.symbol}, __pyx_offload_views, "
            f"__pyx_offload_views + 1, {scope}, {count}, {LENT}, {LENT_COUNT}, &{_TICKET}_given);"
        )
        code.putln(f"{_TICKET} = {_TICKET}_given;")
        if propagates_errors(copy.site.function):
            code.putln(code.error_goto_if(f"{_OUTCOME} == CYOFFLOAD_RAISED", target.pos))
        code.putln("}")
        code.putln(f"if (likely({_OUTCOME} != CYOFFLOAD_DONE)) {{")
        put_needs(code, copy.views, target.pos)
        stock()
        code.putln(f"if (unlikely({_TICKET})) cyoffload_finish_copy({_TICKET});")
        code.putln("}")


class LaunchedCopy(_Launched, ExprNodes.MemoryCopySlice):
    def _generate_assignment_code(self, source: Any, code: Any) -> None:
        stock = super()._generate_assignment_code
        code.begin_block()
        self._launch(
            code,
            lambda: support.describe_view(code, "__pyx_offload_from", source, is_passed_whole=True),
            lambda: stock(source, code),
        )
        code.end_block()


class LaunchedFill(_Launched, ExprNodes.MemoryCopyScalar):
    def _generate_assignment_code(self, scalar: Any, code: Any) -> None:
        stock, item = super()._generate_assignment_code, self.dst.type.dtype

        def source() -> str:
            code.putln(f"{item.declaration_code(f'{_VALUE}_given')} = {_VALUE};")
            return f"{{&{_VALUE}_given, {support.size_of(item)}, 0, 0, 0}}"

        code.begin_block()
        code.putln(f"{item.declaration_code(_VALUE)} = {scalar.result()};")
        value = ExprNodes.RawCNameExprNode(self.pos, item, _VALUE)
        self._launch(code, source, lambda: stock(value, code))
        code.end_block()


class LaunchedNewCopy(ExprNodes.SimpleCallNode):
    copy: Copy

    def generate_result_code(self, code: Any) -> None:
        self.copy.define(code)
        declare(code, support.header("new_copies.h"), part="utility_code_pragmas")
        code.putln(f"cyoffload_copying = &{self.copy.symbol};")
        super().generate_result_code(code)


_LAUNCHED = {"MemoryCopySlice": LaunchedCopy, "MemoryCopyScalar": LaunchedFill}
