"""The C that asks the runtime for a launch, and acts on its answer."""

from functools import cache
from typing import Any

from Cython.Compiler import Code, Naming
from Cython.Compiler.StringEncoding import EncodedString

from .lending_nodes import LENT, LENT_COUNT, put_lent
from .lowering import START, STEP, TRIPS
from .lowering.frame import IGNORED, INTERRUPT, Failure
from .lowering.host import CText, Slot, render
from .lowering.ir import is_float
from .regions import Region
from .scope_nodes import SCOPE, put_show
from .tree import propagates_errors
from .writing import declare

CALL, OUTCOME, SLOTS = "__pyx_offload_call", "__pyx_offload_outcome", "__pyx_offload_slots"
_ASSUMED, _DISTINCT = "__pyx_offload_assumed", "__pyx_offload_distinct"

_SUPPORT = """
#ifdef __cplusplus
#define CYOFFLOAD_CPLUS 1
#else
#define CYOFFLOAD_CPLUS 0
#endif
#ifdef CYTHON_WITHOUT_ASSERTIONS
#define CYOFFLOAD_ASSERTIONS 0
#else
#define CYOFFLOAD_ASSERTIONS __pyx_assertions_enabled()
#endif
"""


@cache
def _import_at_start() -> Any:
    return Code.UtilityCode(init="cyoffload_import();")


def put_support(code: Any, *texts: str) -> None:
    """Declares C that needs the runtime."""
    code.globalstate.use_utility_code(_import_at_start())
    declare(code, *texts)


class Launch:
    """Writes one launch. `error_label` must be the one outside the loop."""

    def __init__(self, region: Region, code: Any, in_team: bool, repeats: str | None) -> None:
        self.region, self.code, self.lowered = region, code, region.lowered
        self.in_team = in_team  # Every thread of a `with parallel():` block comes here.
        self.repeats = repeats  # None outside a scope.
        self.is_diverted = "0"  # C for whether it must leave all its arrays on the host.
        self.can_raise = propagates_errors(region.site.function) and not in_team

    def ask(self, bounds: dict[str, str], threads: str) -> None:
        code, region = self.code, self.region
        self._define_region()
        names = region.built["slots"]
        code.putln(f"cyoffload_call {CALL};")
        code.putln(f"cyoffload_slot {SLOTS}[{max(len(names), 1)}];")
        code.putln(f"CYTHON_UNUSED int32_t {OUTCOME} = CYOFFLOAD_STOCK;")
        if self.lowered:
            for variable, bound in ((TRIPS, "nsteps"), (START, "start"), (STEP, "step")):
                code.putln(f"CYTHON_UNUSED const int64_t {variable} = (int64_t)({bounds[bound]});")
            code.putln(f"CYTHON_UNUSED int32_t {IGNORED} = 0;")
        if self.lowered and region.stand_in:
            code.putln(f"const int {_ASSUMED} = {_all(self.lowered.assumptions)};")
            code.putln(f"const int {_DISTINCT} = {_ASSUMED} && {_all(self.lowered.distinctions)};")
        code.putln(f"memset(&{CALL}, 0, sizeof {CALL});")
        code.putln(f"{CALL}.arguments = {SLOTS};")
        code.putln(f"{CALL}.threads = {threads};")
        code.putln(f"{CALL}.can_raise = {int(self.can_raise)};")
        for failure, number in self.lowered.failures.items() if self.lowered else ():
            if failure.exception == INTERRUPT:
                code.putln(f"{CALL}.interrupt = (const volatile int*)&cysigs.interrupt_received;")
                code.putln(f"{CALL}.interrupt_error = {number};")
        if self.repeats is not None:
            code.putln(f"{CALL}.scope = {self.is_diverted} ? 0 : {SCOPE};")
            code.putln(f"{CALL}.repeats = {self.repeats};")
        if region.views:
            put_lent(code, region.views)
            code.putln(f"{CALL}.lent = {LENT};")
            code.putln(f"{CALL}.lent_count = {self.is_diverted} ? 0 : {LENT_COUNT};")
        self._on_one_thread()
        code.putln(f"if ({_DISTINCT if region.stand_in else 1}) {{")
        for number, name in enumerate(names):
            code.putln(_argument(number, self.region.slot(name)))
        code.putln(f"{OUTCOME} = {region.symbol}(&{CALL});")
        if region.stand_in:
            code.putln("} else {")
            code.putln(f"{OUTCOME} = {region.symbol}_assumed(&{CALL});")
            code.putln(f"if ({_ASSUMED} && {OUTCOME} == CYOFFLOAD_STOCK)")
            code.putln(f"  {OUTCOME} = CYOFFLOAD_SERIAL;")
        code.putln("}")
        if self.can_raise or region.views:
            code.putln(code.error_goto_if(f"{OUTCOME} == CYOFFLOAD_RAISED", region.site.node.pos))

    def take_results(self) -> None:
        """Copies results back, and raises what the iterations that ran have raised."""
        code, built = self.code, self.region.built
        ended = f"{OUTCOME} == CYOFFLOAD_DONE || {OUTCOME} == CYOFFLOAD_FAILED"
        code.putln(f"if ({ended} || {CALL}.resume > 0) {{")
        for name in built["results"]:
            code.putln(_result(built["slots"].index(name), self.region.slot(name)))
        failures = self.lowered.failures if self.lowered else {}
        self._raise(IGNORED, IGNORED, {f: n for f, n in failures.items() if f.ignored_in})
        failed = f"{OUTCOME} == CYOFFLOAD_FAILED"
        self._raise(
            failed, f"{CALL}.error", {f: n for f, n in failures.items() if not f.ignored_in}
        )
        code.putln("}")

    def finish(self) -> None:
        symbol = self.region.symbol
        self._on_one_thread()
        if self.region.stand_in:
            self.code.putln(f"({_DISTINCT} ? {symbol}_finish : {symbol}_assumed_finish)(&{CALL});")
        else:
            self.code.putln(f"{symbol}_finish(&{CALL});")

    def _on_one_thread(self) -> None:
        if self.in_team:
            self.code.putln_openmp("#pragma omp master")

    def _define_region(self) -> None:
        for built in filter(None, (self.region.built, self.region.stand_in)):
            put_support(self.code, _SUPPORT, *built["support"], built["code"])

    def _raise(self, condition: str, number: str, failures: dict[Failure, int]) -> None:
        if not failures:
            return
        code = self.code
        code.putln(f"if (unlikely({condition})) {{")
        if self.repeats is not None:
            put_show(code)  # An ignored error goes to a hook in Python.
        code.put_ensure_gil()
        code.putln(f"switch ({number}) {{")
        for failure, case in failures.items():
            code.putln(f"case {case}: {' '.join(self._set_error(failure))} break;", safe=True)
        code.putln("}")
        code.put_release_ensured_gil()
        if not next(iter(failures)).ignored_in:
            code.put_goto(code.error_label)
        code.putln("}")

    def _set_error(self, failure: Failure) -> list[str]:
        code, exception = self.code, f"PyExc_{failure.exception}"
        if failure.exception == INTERRUPT:  # Another thread may have taken the signal since.
            lines = ["if (sig_check()) PyErr_SetNone(PyExc_KeyboardInterrupt);"]
        elif failure.message is None:
            lines = [f"PyErr_SetNone({exception});"]
        else:
            lines = [f"PyErr_SetString({exception}, {c_string(failure.message)});"]
        for name, position in failure.traceback:
            lines.append(f"__Pyx_AddTraceback({c_string(name)}, {self._location(position)});")
        if failure.ignored_in is None:
            return [*lines, code.set_error_info(failure.position, used=True)]
        utility = Code.UtilityCode.load_cached("WriteUnraisableException", "Exceptions.c")
        code.globalstate.use_utility_code(utility)
        in_full = int(code.globalstate.directives["unraisable_tracebacks"])
        name, location = c_string(failure.ignored_in), self._location(failure.position)
        return [*lines, f"__Pyx_WriteUnraisable({name}, {location}, {in_full}, 0);"]

    def _location(self, position: Any) -> str:
        file = self.code.lookup_filename(position[0])
        return f"0, {position[1]}, {Naming.filetable_cname}[{file}]"


def _all(conditions: list[CText]) -> str:
    return " && ".join(f"({render(condition)})" for condition in conditions) or "1"


def c_string(text: str) -> str:
    return str(EncodedString(text).as_c_string_literal())


def _argument(number: int, slot: Slot) -> str:
    if slot.type == "address":
        return f"{SLOTS}[{number}].p = (void*)({render(slot.value)});"
    member, ctype = ("f", "double") if is_float(slot.type) else ("i", "int64_t")
    return f"{SLOTS}[{number}].{member} = ({ctype})({render(slot.value)});"


def _result(number: int, slot: Slot) -> str:
    assert slot.assignment is not None
    before, after = slot.assignment
    return f"{render(before)}{SLOTS}[{number}].{'f' if is_float(slot.type) else 'i'}{after};"
