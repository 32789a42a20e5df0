"""Cython's parallel statements, with a launch in front of each loop."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from Cython.Compiler import ExprNodes, Nodes

from .launch import CALL, OUTCOME, Launch
from .regions import Region, has_thread_state
from .scope_nodes import repeats


def attach(regions: list[Region]) -> None:
    """Changes the tree so that it writes a launch for each region."""
    single = {region.block for region in regions if region.is_taken} - {None}
    for block in single:
        block.__class__ = SingleBlock
    for region in regions:
        loop = region.site.node
        loop.__class__, loop.region = LaunchedRange, region
        if region.block in single:
            region.block.release(loop)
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
def _labels(code: Any, labels: tuple[Any, ...]) -> Iterator[None]:
    """Sets where `continue`, `break`, `return` and errors go."""
    saved = code.get_all_labels()
    code.set_all_labels(labels)
    yield
    code.set_all_labels(saved)


class SingleBlock(Nodes.ParallelWithBlockNode):
    """A `with parallel():` block that runs once, as without OpenMP. Each loop in it is a region."""

    def release(self, loop: Any) -> None:
        """Makes a loop of this block stand alone, with its own team if it is left to Cython."""
        loop.parent, loop.is_parallel = None, True
        for option in _options(self):
            setattr(loop, option, ExprNodes.CloneNode(getattr(self, option)))

    def generate_execution_code(self, code: Any) -> None:
        options = [getattr(self, option) for option in _options(self)]
        for option in options:
            option.generate_evaluation_code(code)
        if hasattr(self, "initialize_privates_to_nan"):
            self.initialize_privates_to_nan(code)
        if has_thread_state(self):
            with _without_openmp(code):
                self.body.generate_execution_code(code)
        else:
            self.body.generate_execution_code(code)
        for option in options:
            option.generate_disposal_code(code)
            option.free_temps(code)


def _options(
    node: Any, names: tuple[str, ...] = ("num_threads", "threading_condition")
) -> list[str]:
    return [name for name in names if getattr(node, name, None) is not None]


class LaunchedRange(Nodes.ParallelRangeNode):
    """Cython evaluates the bounds and writes the `else:` clause; the loop itself is replaced."""

    region: Region
    in_scope = False
    repeated_by: list[Any] | None = None  # The loops of its scope, if they always run to their end.

    def generate_execution_code(self, code: Any) -> None:
        self.broken_label = code.new_label("offload_broken")
        super().generate_execution_code(code)

    def release_closure_privates(self, code: Any) -> None:
        code.put_label(self.broken_label)
        super().release_closure_privates(code)

    def generate_loop(self, code: Any, bounds: dict[str, str]) -> None:
        in_scope = repeats(self.repeated_by) if self.in_scope else None
        launch = Launch(self.region, code, in_team=not self.is_parallel, repeats=in_scope)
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
        counter, own = bounds["i"], tuple(code.new_label("offload") for _ in outer)
        code.putln(
            f"for ({counter} = {CALL}.resume; {counter} < {bounds['nsteps']}; {counter}++) {{"
        )
        code.putln(_set_target(bounds, counter))
        if hasattr(self, "initialize_privates_to_nan"):
            self.initialize_privates_to_nan(code, exclude=self.target.entry)
        with _labels(code, own):
            self.body.generate_execution_code(code)
        code.put_label(own[0])
        code.putln("}")
        launch.finish()
        for label, destination in zip(own[1:], outer[1:], strict=True):
            if code.label_used(label):
                code.putln("if (0) {")
                code.put_label(label)
                launch.finish()
                code.put_goto(destination)
                code.putln("}")


def _set_target(bounds: dict[str, str], iteration: str) -> str:
    position = f"{bounds['start']} + {bounds['step']} * {iteration}"
    return f"{bounds['target']} = ({bounds['target_type']})({position});"
