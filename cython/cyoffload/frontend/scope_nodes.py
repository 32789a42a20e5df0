"""The C that makes the host's memory current wherever code in or after a scope could see it."""

from collections.abc import Sequence
from typing import Any

from Cython.Compiler import Nodes

from .tree import kind, without_casts
from .writing import on_every_exit

SCOPE = "__pyx_offload_scope"
_OWN, _CALLER = "__pyx_offload_own_scope", "__pyx_offload_caller"
_LOST = "__pyx_offload_lost"


def put_show(
    code: Any, *conditions: str, scope: str = SCOPE, ending: bool = False, raise_at: Any = None
) -> None:
    """Without a position to raise at, a loss of the arrays waits for a later call that has one."""
    call = f"cyoffload_runtime->show({scope}, {int(ending)});"
    if raise_at:
        call = f"{_LOST} = {call.replace('show', 'show_or_raise')}"
    # It waits for launches, during which other threads would have had the GIL.
    if code.funcstate.gil_owned:
        call = f"Py_BEGIN_ALLOW_THREADS {call} Py_END_ALLOW_THREADS"
    if raise_at:
        call = f"int32_t {_LOST}; {call} {code.error_goto_if(_LOST, raise_at)}"
    code.putln(f"if ({' && '.join((scope, f'{scope}->state', *conditions))}) {{ {call} }}")


class Scope(Nodes.StatListNode):
    """SCOPE is its own; or for the body of a helper, the caller's if that has handed one over."""

    is_helper = False
    stands_alone = True  # Otherwise it makes too few launches to need a scope of its own.
    has_calls = False
    raises = False  # Its function propagates errors.

    def generate_execution_code(self, code: Any) -> None:
        code.putln("{")
        if self.stands_alone:
            code.putln(f"cyoffload_scope {_OWN}_memory = {{0, 0, {int(self.raises)}}};")
        own = f"&{_OWN}_memory" if self.stands_alone else "0"
        code.putln(f"cyoffload_scope* const {_OWN} = {own};")
        caller = "cyoffload_take_over()" if self.is_helper else "{0, 0}"
        code.putln(f"const cyoffload_handover {_CALLER} = {caller};")
        code.putln(f"cyoffload_scope* const {SCOPE} = {_CALLER}.scope ? {_CALLER}.scope : {_OWN};")
        with on_every_exit(code, lambda failed: self._put_exit(code, failed)):
            super().generate_execution_code(code)
        code.putln("}")

    def _put_exit(self, code: Any, failed: bool) -> None:
        if failed and self.has_calls:
            code.putln("cyoffload_take_over();")  # An argument may have failed before its call.
        put_show(code, scope=_OWN, ending=True, raise_at=self.raises and self.pos)
        if failed and self.is_helper:
            put_show(code)  # An error that cannot propagate goes to a hook in Python.


class ScopeMember:
    """A node that makes a launch, and may be in a scope."""

    in_scope = False
    repeated_by: list[Any] | None = None  # The loops of its scope, if they always run to their end.

    def repeats_in_scope(self) -> str | None:
        return _repeats(self.repeated_by) if self.in_scope else None


class Handover(Nodes.StatListNode):
    """A statement that calls a helper, which goes on with this scope."""

    def generate_execution_code(self, code: Any) -> None:
        code.putln(f"cyoffload_hand_over({SCOPE}, {_repeats(self.stats[0].repeated_by)});")
        super().generate_execution_code(code)


class Look(Nodes.StatListNode):
    """Statements that may see arrays; or, with `released`, that may free that view's buffer."""

    raises = False
    released: Any = None
    holders: Sequence[Any] = ()  # Other views, which keep it alive if they are of the same buffer.

    def generate_execution_code(self, code: Any) -> None:
        conditions = []
        if self.released:
            buffer = f"{self.released.cname}.memview"
            conditions = [buffer, *(f"{buffer} != {view.cname}.memview" for view in self.holders)]
        put_show(code, *conditions, raise_at=self.raises and self.pos)
        super().generate_execution_code(code)


def _repeats(loops: Sequence[Any] | None) -> str:
    """C for about how often the innermost of these loops goes round in all; 0 if unknown."""
    if loops is None or not all(map(_has_plain_bounds, loops)):
        return "0"
    factors = (
        f"fabs(((double){loop.bound2.result()} - (double){loop.bound1.result()})"
        f" / {loop.step.result() if loop.step else 1})"
        for loop in loops
    )
    return " * ".join((f"({_CALLER}.scope ? {_CALLER}.repeats : 1)", *factors))


def _has_plain_bounds(loop: Any) -> bool:
    """Whether they can be read again inside the loop, at no cost and no risk."""
    if kind(loop) != "ForFromStatNode" or not loop.target.type.is_numeric:
        return False
    bounds = map(without_casts, filter(None, (loop.bound1, loop.bound2, loop.step)))
    return all(bound.is_literal or bound.is_name or bound.is_temp for bound in bounds)
