"""Cython's parallel statements, with a launch in front of each loop."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from Cython.Compiler import ExprNodes, Nodes

from .blocks import can_start_over, has_thread_state
from .launch import CALL, OUTCOME, Launch
from .lending_nodes import Need, put_needs
from .regions import Region
from .scope_nodes import ScopeMember
from .tree import walk
from .writing import on_every_exit

_BLOCK_CALL, _AS_WRITTEN = "__pyx_offload_block_call", "__pyx_offload_as_written"
_HAS_OPENMP = "__pyx_offload_has_openmp"


def attach(regions: list[Region]) -> None:
    """Changes the tree so that it writes a launch for each region."""
    single = {region.block for region in regions if region.is_taken} - {None}
    for block in single:
        block.__class__, block.may_start_over = SingleBlock, can_start_over(block)
        block.views = {}
    for region in regions:
        loop = region.site.node
        loop.__class__, loop.region = LaunchedRange, region
        if region.block in single:
            region.block.release(loop)
        initialise_slots(region)


def initialise_slots(region: Region) -> None:
    for name in region.built["slots"]:
        _initialise(*region.slot(name).value)


def _initialise(entry: Any, *rest: Any) -> None:
    """A launch reads variables that the loop may only set, which compilers would warn of."""
    if rest or isinstance(entry, str) or entry.in_closure or entry.from_closure:
        return
    if entry.is_local and entry.init is None and entry.type.is_numeric and not entry.type.is_const:
        entry.init = "0"


@contextmanager
def _without_openmp(code: Any) -> Iterator[None]:
    code.putln('#pragma push_macro("_OPENMP")')
    code.putln("#undef _OPENMP")
    yield
    code.putln('#pragma pop_macro("_OPENMP")')


@contextmanager
def _without_hints(code: Any) -> Iterator[None]:
    """Cython would advise against bounds checks, once for each copy of a loop that seldom runs."""
    directives = code.globalstate.directives
    code.globalstate.directives = directives | {"show_performance_hints": False}
    yield
    code.globalstate.directives = directives


@contextmanager
def _labels(code: Any, labels: tuple[Any, ...]) -> Iterator[None]:
    """Sets where `continue`, `break`, `return` and errors go."""
    saved = code.get_all_labels()
    code.set_all_labels(labels)
    yield
    code.set_all_labels(saved)


class SingleBlock(Nodes.ParallelWithBlockNode):
    """A `with parallel():` block that runs once, as without OpenMP. Each loop in it is a region.

    If its threads have state, no loop can have a team of its own. So the block is also kept as it
    was written, for when it is pinned off or its loop is left to OpenMP.
    """

    may_start_over: bool
    views: dict[Any, Need]  # Those that may hold lent buffers.

    def release(self, loop: Any) -> None:
        """Makes a loop of this block stand alone, with its own team if it is left to Cython."""
        loop.parent, loop.is_parallel = None, True
        for option in _options(self):
            setattr(loop, option, ExprNodes.CloneNode(getattr(self, option)))

    def generate_execution_code(self, code: Any) -> None:
        if not has_thread_state(self):
            self._generate_once(code)
            return
        loops = [node for node in walk(self.body) if isinstance(node, LaunchedRange)]
        loops.sort(key=lambda loop: loop.pos[1:])
        code.begin_block()
        self._ask(code, [loop.region.symbol for loop in loops])
        finish = f"{loops[0].region.symbol}_finish(&{_BLOCK_CALL});"
        with on_every_exit(code, lambda _: code.putln(finish)):
            loops[0].starts_block_over = self.may_start_over
            code.putln(f"if (!{_AS_WRITTEN}) {{")
            with _without_openmp(code):
                self._generate_once(code)
            code.putln("}")
            code.putln(f"if ({_HAS_OPENMP} && {_AS_WRITTEN}) {{")
            put_needs(code, self.views, self.pos)
            self._generate_as_written(code, loops)
            code.putln("}")
        code.end_block()

    def _ask(self, code: Any, symbols: list[str]) -> None:
        code.putln(f"const int {_HAS_OPENMP} =")
        for line in ("#ifdef _OPENMP", "1;", "#else", "0;", "#endif"):
            code.putln(line)
        code.putln(f"cyoffload_call {_BLOCK_CALL};")
        code.putln(f"int {_AS_WRITTEN};")
        code.putln(f"memset(&{_BLOCK_CALL}, 0, sizeof {_BLOCK_CALL});")
        code.putln(f"{_BLOCK_CALL}.only_asks = 1;")
        asked = f"cyoffload_enter(&{symbols[0]}_region, &{_BLOCK_CALL}, CYOFFLOAD_DONE)"
        is_safe = " && ".join(f"{symbol}_region.fallback == CYOFFLOAD_STOCK" for symbol in symbols)
        code.putln(
            f"{_AS_WRITTEN} = {_HAS_OPENMP} && "
            f"(cyoffload_runtime ? {asked} == CYOFFLOAD_STOCK : {is_safe});"
        )

    def _generate_once(self, code: Any) -> None:
        options = [getattr(self, option) for option in _options(self)]
        for option in options:
            option.generate_evaluation_code(code)
        if hasattr(self, "initialize_privates_to_nan"):
            self.initialize_privates_to_nan(code)
        self.body.generate_execution_code(code)
        for option in options:
            option.generate_disposal_code(code)
            option.free_temps(code)

    def _generate_as_written(self, code: Any, loops: list[Any]) -> None:
        for loop in loops:
            loop.__class__, loop.parent, loop.is_parallel = Nodes.ParallelRangeNode, self, False
            for option in _options(self):
                setattr(loop, option, None)
        super().generate_execution_code(code)
        for loop in loops:
            loop.__class__ = LaunchedRange
            self.release(loop)


def _options(
    node: Any, names: tuple[str, ...] = ("num_threads", "threading_condition")
) -> list[str]:
    return [name for name in names if getattr(node, name, None) is not None]


class LaunchedRange(ScopeMember, Nodes.ParallelRangeNode):
    """Cython evaluates the bounds and writes the `else:` clause; the loop itself is replaced."""

    region: Region
    starts_block_over = False  # To get OpenMP's threads.

    def generate_execution_code(self, code: Any) -> None:
        self.broken_label = code.new_label("offload_broken")
        super().generate_execution_code(code)

    def release_closure_privates(self, code: Any) -> None:
        code.put_label(self.broken_label)
        super().release_closure_privates(code)

    def generate_loop(self, code: Any, bounds: dict[str, str]) -> None:
        launch = Launch(
            self.region, code, in_team=not self.is_parallel, repeats=self.repeats_in_scope()
        )
        outer = (None, self.broken_label, self.old_return_label, self.old_error_label)
        options = {
            name: getattr(self, name) for name in _options(self, ("num_threads", "chunksize"))
        }
        with _labels(code, outer):
            for name, option in options.items():
                self.evaluate_before_block(code, option)
                setattr(self, name, ExprNodes.CloneNode(option))
            launch.ask(bounds, self._threads())
        if self.region.is_taken:
            with _without_hints(code):
                self._act_on_outcome(code, bounds, launch, outer)
        else:
            super().generate_loop(code, bounds)
            launch.finish()
        for name, option in options.items():
            setattr(self, name, option)

    def _threads(self) -> str:
        threads = f"(int32_t)({self.num_threads.result()})" if self.num_threads else "0"
        condition = getattr(self, "threading_condition", None)
        return f"({condition.result()}) ? {threads} : 1" if condition else threads

    def _act_on_outcome(
        self, code: Any, bounds: dict[str, str], launch: Launch, outer: tuple[Any, ...]
    ) -> None:
        with _labels(code, outer):
            launch.take_results()
        code.putln(f"if ({OUTCOME} == CYOFFLOAD_DONE) {{")
        if self.region.lowered and not self.region.lowered.sets_target:
            code.putln(_set_target(bounds, f"({bounds['nsteps']} - 1)"))
        if self.starts_block_over:
            code.putln(f"}} else if ({_HAS_OPENMP} && {OUTCOME} == CYOFFLOAD_STOCK) {{")
            code.putln(f"{_AS_WRITTEN} = 1;")
            code.putln(f"{_BLOCK_CALL}.ticket = {CALL}.ticket;")
        code.putln("#ifdef _OPENMP")
        code.putln(f"}} else if ({OUTCOME} == CYOFFLOAD_STOCK) {{")
        super().generate_loop(code, bounds)
        launch.finish()
        code.putln("#endif")
        code.putln("} else {")
        # Before 3.3, Cython goes on after the loop when it is left by `return`.
        if not hasattr(self, "return_label_used"):
            outer = (*outer[:2], self.broken_label, outer[3])
        with _without_openmp(code):
            self._generate_serial_loop(code, bounds, launch, outer)
        code.putln("}")

    def _generate_serial_loop(
        self, code: Any, bounds: dict[str, str], launch: Launch, outer: tuple[Any, ...]
    ) -> None:
        counter, next_turn = bounds["i"], code.new_label("offload")
        with _labels(code, outer), on_every_exit(code, lambda _: launch.finish()):
            code.putln(
                f"for ({counter} = {CALL}.resume; {counter} < {bounds['nsteps']}; {counter}++) {{"
            )
            code.putln(_set_target(bounds, counter))
            if hasattr(self, "initialize_privates_to_nan"):
                self.initialize_privates_to_nan(code, exclude=self.target.entry)
            code.continue_label = next_turn
            self.body.generate_execution_code(code)
            code.put_label(next_turn)
            code.putln("}")


def _set_target(bounds: dict[str, str], iteration: str) -> str:
    position = f"{bounds['start']} + {bounds['step']} * {iteration}"
    return f"{bounds['target']} = ({bounds['target_type']})({position});"
