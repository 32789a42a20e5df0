"""The C that makes the host's memory current wherever code in or after a scope could see it."""

from collections.abc import Sequence
from typing import Any

from Cython.Compiler import Nodes

from .tree import kind, without_casts

SCOPE = "__pyx_offload_scope"


def put_show(code: Any, *conditions: str, ending: bool = False) -> None:
    # It waits for launches, during which other threads would have had the GIL.
    call = f"cyoffload_runtime->show(&{SCOPE}, {int(ending)});"
    if code.funcstate.gil_owned:
        call = f"Py_BEGIN_ALLOW_THREADS {call} Py_END_ALLOW_THREADS"
    code.putln(f"if ({' && '.join((f'{SCOPE}.state', *conditions))}) {{ {call} }}")


class Scope(Nodes.StatListNode):
    def generate_execution_code(self, code: Any) -> None:
        code.putln("{")
        code.putln(f"cyoffload_scope {SCOPE} = {{0, 0}};")
        outer = code.all_new_labels()
        own = code.get_all_labels()
        super().generate_execution_code(code)
        code.set_all_labels(outer)
        put_show(code, ending=True)
        for label, destination in zip(own, outer, strict=True):
            if code.label_used(label):
                code.putln("if (0) {")
                code.put_label(label)
                put_show(code, ending=True)
                code.put_goto(destination)
                code.putln("}")
        code.putln("}")


class Look(Nodes.StatListNode):
    """Statements that may see arrays; or, with `released`, that may free that view's buffer."""

    released: Any = None
    holders: Sequence[Any] = ()  # Other views, which keep it alive if they are of the same buffer.

    def generate_execution_code(self, code: Any) -> None:
        conditions = []
        if self.released:
            buffer = f"{self.released.cname}.memview"
            conditions = [buffer, *(f"{buffer} != {view.cname}.memview" for view in self.holders)]
        put_show(code, *conditions)
        super().generate_execution_code(code)


def repeats(loops: Sequence[Any] | None) -> str:
    """C for about how often the innermost of these loops goes round in all; 0 if unknown."""
    if loops is None or not all(map(_has_plain_bounds, loops)):
        return "0"
    factors = (
        f"fabs(((double){loop.bound2.result()} - (double){loop.bound1.result()})"
        f" / {loop.step.result() if loop.step else 1})"
        for loop in loops
    )
    return " * ".join(factors) or "1"


def _has_plain_bounds(loop: Any) -> bool:
    """Whether they can be read again inside the loop, at no cost and no risk."""
    if kind(loop) != "ForFromStatNode" or not loop.target.type.is_numeric:
        return False
    bounds = map(without_casts, filter(None, (loop.bound1, loop.bound2, loop.step)))
    return all(bound.is_literal or bound.is_name or bound.is_temp for bound in bounds)
