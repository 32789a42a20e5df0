"""The C of a sweep: it lines the views up, asks for a launch, and has a loop of its own."""

from typing import Any

from ..launch import CALL, OUTCOME, Launch
from ..lending_nodes import put_needs
from ..lowering.c_types import unqualified
from ..lowering.rules.sweeps import ITEM, UNIFORM, items_read
from ..lowering.sweeps import OPERANDS, SAW_NAN, SWEEP, TOTAL, extent, stride
from ..scope_nodes import put_show
from ..tree import called_name, kind, walk
from ..writing import on_every_exit
from . import support

_VIEWS, _AT = "__pyx_offload_views", "__pyx_offload_at"


class SweepWriter:
    def __init__(self, sweep: Any, code: Any) -> None:
        self.sweep, self.code = sweep, code
        self.items = [unqualified(view.type.dtype) for view in sweep.views]
        self.read = items_read(sweep)

    def write(self, result: str) -> None:
        """The views and uniforms have been evaluated. A fold goes to `result`."""
        sweep, code = self.sweep, self.code
        support.use(code, "sweeps.h")
        code.begin_block()
        self._declare()
        broadcast = f"cyoffload_line_up(&{SWEEP}, {_VIEWS}, {int(not sweep.fold)})"
        code.putln(code.error_goto_if(broadcast, sweep.pos))
        if sweep.fold:
            self._fold(result)
        else:
            self._assign()
        code.end_block()

    def _declare(self) -> None:
        sweep, code = self.sweep, self.code
        for number, uniform in enumerate(sweep.uniforms):
            ctype = unqualified(uniform.type)
            declaration = ctype.declaration_code(f"{UNIFORM}{number}")
            code.putln(f"CYTHON_UNUSED {declaration} = {uniform.result_as(ctype)};")
        views = [
            support.describe_view(code, f"{_VIEWS}{number}", view)
            for number, view in enumerate(sweep.views)
        ]
        code.putln(f"const cyoffload_view {_VIEWS}[] = {{{', '.join(views)}}};")
        code.putln(f"cyoffload_strided {OPERANDS}[{len(views)}];")
        code.putln(f"cyoffload_sweep {SWEEP};")
        code.putln(f"{SWEEP}.operands = {OPERANDS};")
        code.putln(f"{SWEEP}.count = {len(views)};")
        code.putln(f"{SWEEP}.rank = {sweep.rank};")

    def _assign(self) -> None:
        sweep, code = self.sweep, self.code
        reads_target = int(0 in self.read)
        overlaps = f"cyoffload_overlaps_target(&{SWEEP}, {reads_target})"
        code.putln(f"if (unlikely({'1' if self._reads_other_memory() else overlaps})) {{")
        if sweep.in_scope:
            put_show(code)
        if sweep.regions:
            put_needs(code, sweep.regions[0].views, sweep.pos)
        code.putln(code.error_goto_if(f"cyoffload_divert(&{SWEEP}, {reads_target})", sweep.pos))
        code.putln("}")
        deliver = f"if (unlikely({SWEEP}.temporary)) cyoffload_deliver(&{SWEEP});"
        discard = f"free({SWEEP}.temporary);"
        with on_every_exit(code, lambda failed: code.putln(discard if failed else deliver)):
            self._run()

    def _reads_other_memory(self) -> bool:
        """Whether a function that it calls might see the target through another name."""
        sweep = self.sweep
        if sweep.regions and (lowered := sweep.regions[0].lowered):
            return sum(slot.type == "address" for slot in lowered.slots.values()) > len(sweep.views)
        calls = (node for node in walk(sweep.value) if kind(node) == "SimpleCallNode")
        return any(
            called_name(call) is None
            or call.function.entry.visibility != "extern"
            or not all(argument.type.is_numeric for argument in call.args)
            for call in calls
        )

    def _fold(self, result: str) -> None:
        sweep, code = self.sweep, self.code
        ctype = sweep.type
        if sweep.fold == "sum":
            first = f"{ctype.from_parts}(0, 0)" if ctype.is_complex else "0"
        else:
            empty = f'cyoffload_refuse_empty(&{SWEEP}, "{sweep.fold}")'
            code.putln(code.error_goto_if(empty, sweep.pos))
            first = _extreme(ctype, highest=sweep.fold == "min")
        code.begin_block()
        code.putln(f"{ctype.declaration_code(TOTAL)} = {first};")
        code.putln(f"CYTHON_UNUSED int32_t {SAW_NAN} = 0;")
        self._run()
        may_be_nan = sweep.fold != "sum" and ctype.is_float
        code.putln(f"{result} = {f'{SAW_NAN} ? NAN : ' * may_be_nan}{TOTAL};")
        code.end_block()

    def _run(self) -> None:
        sweep, code = self.sweep, self.code
        if not sweep.regions:
            self._loop(sweep.rank, "0")
            return
        for region, rank in zip(sweep.regions, (1, sweep.rank), strict=False):
            code.putln("else {" if rank > 1 else f"if ({SWEEP}.flat) {{" if sweep.rank > 1 else "{")
            self._launch(region, rank)
            code.putln("}")

    def _launch(self, region: Any, rank: int) -> None:
        sweep, code = self.sweep, self.code
        launch = Launch(region, code, False, sweep.repeats_in_scope())
        # A device must not keep a temporary, which is gone before the scope ends.
        launch.is_diverted = f"{SWEEP}.temporary"
        launch.ask({"nsteps": extent(sweep, rank, 0), "start": "0", "step": "1"}, "0")
        launch.take_results()
        code.putln(f"if ({OUTCOME} != CYOFFLOAD_DONE) {{")
        with on_every_exit(code, lambda _: launch.finish()):
            self._loop(rank, f"(ptrdiff_t){CALL}.resume")
        code.putln("}")

    def _loop(self, rank: int, first: str) -> None:
        """The module's own loop. Geometry is copied, as a store might otherwise change it."""
        sweep, code = self.sweep, self.code
        numbers = range(len(self.items))
        code.begin_block()
        for number in numbers:
            code.putln(f"char* const {_AT}{number}_0 = {OPERANDS}[{number}].data;")
        for axis in range(rank):
            counter = f"{_AT}_index{axis}"
            code.putln(f"const ptrdiff_t {counter}_end = {extent(sweep, rank, axis)};")
            for number in numbers:
                step = stride(sweep, rank, axis, number)
                code.putln(f"const ptrdiff_t {_AT}{number}_step{axis} = {step};")
            code.putln(f"ptrdiff_t {counter};")
            begin = "0" if axis else first
            code.putln(f"for ({counter} = {begin}; {counter} < {counter}_end; {counter}++) {{")
            for number in numbers:
                at = f"{_AT}{number}_"
                code.putln(f"char* const {at}{axis + 1} = {at}{axis} + {counter} * {at}step{axis};")
        self._element([f"{_AT}{number}_{rank}" for number in numbers])
        for _ in range(rank + 1):
            code.end_block()

    def _element(self, addresses: list[str]) -> None:
        sweep, code = self.sweep, self.code
        places = [
            f"*({item.empty_declaration_code()}*){address}"
            for item, address in zip(self.items, addresses, strict=True)
        ]
        for number in sorted(self.read):
            code.putln(
                f"{self.items[number].declaration_code(f'{ITEM}{number}')} = {places[number]};"
            )
        sweep.value.generate_evaluation_code(code)
        value, ctype = sweep.value.result(), sweep.value.type
        if not sweep.fold:
            code.putln(f"{places[0]} = {value};")
        elif ctype.is_complex:
            code.putln(f"{TOTAL} = {ctype.binary_op('+')}({TOTAL}, {value});")
        elif sweep.fold == "sum":
            code.putln(f"{TOTAL} += {value};")
        else:
            code.begin_block()
            code.putln(f"{ctype.declaration_code(ITEM)} = {value};")
            code.putln(
                f"if ({ITEM} {'<' if sweep.fold == 'min' else '>'} {TOTAL}) {TOTAL} = {ITEM};"
            )
            if ctype.is_float:
                code.putln(f"{SAW_NAN} |= {ITEM} != {ITEM};")
            code.end_block()
        sweep.value.generate_disposal_code(code)
        sweep.value.free_temps(code)


def _extreme(ctype: Any, highest: bool) -> str:
    if ctype.is_float:
        return "INFINITY" if highest else "-INFINITY"
    if ctype.signed:
        return "INT64_MAX" if highest else "INT64_MIN"
    return "UINT64_MAX" if highest else "0"
