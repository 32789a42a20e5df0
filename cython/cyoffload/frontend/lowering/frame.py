"""Lowers the nodes of one function: the loop's own, or one inlined call of a helper.

Other modules register a rule for each kind of node. Expressions take Cython's own two steps, so
that effects come in the same order: `evaluate` makes the checks and fills the temporaries, and
`result` is the C expression that is left.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypeVar

from ..refusal import Unsupported, unsupported_node
from ..tree import kind, propagates_errors
from .builder import Label
from .host import Role, Slot
from .ir import Scalar, apply, cast, constant
from .outside import Outside
from .places import Fixed, Place
from .values import Array, Pointer, Value

Rule = TypeVar("Rule", bound=Callable[..., Any])
IGNORED = "__pyx_offload_ignored"  # The C variable for the last error of a noexcept helper.


class Rules(dict[str, Callable[..., Any]]):
    def __call__(self, *kinds: str) -> Callable[[Rule], Rule]:
        def register(rule: Rule) -> Rule:
            self.update(dict.fromkeys(kinds, rule))
            return rule

        return register


statement = Rules()
expression = Rules()  # The result, once the operands are evaluated.
location = Rules()  # The place, once the operands are evaluated.
check = Rules()  # Runs when the operands have just been evaluated.
control = Rules()  # Evaluates its own operands, and gives the result.


@dataclass(frozen=True)
class Failure:
    """An exception that the loop can raise."""

    exception: str  # In C.
    message: str | None
    position: Any  # In the function that receives it.
    traceback: tuple[tuple[str, Any], ...]  # The helpers that it left, innermost first.
    ignored_in: str | None  # The noexcept helper that receives it.


# In place of an exception: whichever one the `sig_check` of cysignals raises.
INTERRUPT = "interrupt"


@dataclass
class Shared:
    """What all the frames of a region have in common."""

    outside: Outside
    source: Any  # The loop's file.
    failures: dict[Failure, int] = field(default_factory=dict)
    ignored: Scalar | None = None


@dataclass
class Jumps:
    leave: Label | None  # None for the region's own loop.
    next: Label


class Frame:
    def __init__(self, shared: Shared, directives: dict[str, Any]) -> None:
        self.shared, self.directives = shared, directives
        self.outside = shared.outside
        self.builder, self.host = self.outside.builder, self.outside.host
        self.storage, self.module = self.outside.storage, self.outside.usage.module
        self.variables: dict[Any, Place] = {}  # By entry, or by the node of a temporary.
        self.results: dict[Any, Value] = {}  # By node.
        self.allocations: dict[Any, Array] = {}  # By the node that calls malloc.
        self.loops: list[Jumps] = []

    def variable(self, entry: Any) -> Place:
        return self.variables.get(entry) or self.outside.variable(entry)

    def run(self, node: Any) -> None:
        if node is None:
            return
        is_here = node.pos[0] == self.shared.source
        try:
            if kind(node) not in statement:
                raise unsupported_node(node)
            if is_here and kind(node) != "StatListNode":
                self.builder.mark_line(node.pos[1])
            statement[kind(node)](self, node)
        except Unsupported as refusal:
            refusal.line = refusal.line or (node.pos[1] if is_here else 0)
            raise

    def evaluate(self, node: Any) -> None:
        if kind(node) in control:
            self.results[node] = control[kind(node)](self, node)
            return
        self.evaluate_operands(node)
        if node.is_temp:
            self.results.pop(node, None)
            self.results[node] = self.keep(self.result(node), node.type)

    def evaluate_operands(self, node: Any) -> None:
        """All that the target of an assignment needs."""
        name = kind(node)
        if name not in expression and name not in location:
            raise unsupported_node(node)
        for operand in node.subexpr_nodes():
            self.evaluate(operand)
        if name in check:
            check[name](self, node)

    def result(self, node: Any) -> Value:
        if node in self.results:
            return self.results[node]
        if kind(node) in location:
            return self.place(node).read()
        return expression[kind(node)](self, node)

    def place(self, node: Any) -> Place:
        if kind(node) in location and node not in self.results:
            place: Place = location[kind(node)](self, node)
            return place
        return Fixed(self.result(node))

    def value(self, node: Any) -> Value:
        self.evaluate(node)
        return self.result(node)

    def keep(self, value: Value, ctype: Any) -> Value:
        """What a C temporary of this type would hold."""
        if value is None:
            return None
        return self.storage.keep(self.storage.convert(value, ctype), ctype)

    def assign(self, target: Any, value: Value) -> None:
        self.evaluate_operands(target)
        self.write(target, value)

    def write(self, target: Any, value: Value) -> None:
        """Assigns a target whose operands are evaluated."""
        value = self.storage.convert(value, target.type)
        if isinstance(value, dict):  # Its members may be computed from the target's.
            value = self.storage.keep(value, target.type)
        self.place(target).write(value)

    def truth(self, value: Value) -> Scalar:
        if isinstance(value, Pointer):
            return ~self.is_null(value)
        if isinstance(value, dict):
            return self.truth(value["real"]) | self.truth(value["imag"])
        return cast("bool", value)

    def is_null(self, pointer: Pointer) -> Scalar:
        def test(target: Any) -> Scalar:
            array = getattr(target, "array", None)
            if array is None or not array.may_be_null:
                return constant("bool", target is None)
            return self.host.input(f"{array.name}.null", "bool", ("!", *array.host_address))

        return pointer.choose(test)

    def fail_if(self, condition: Scalar, node: Any, exception: str, message: str | None) -> None:
        self.builder.guard(condition, lambda: self.fail(exception, message, node.pos))

    def fail(
        self, exception: str, message: str | None, position: Any, traceback: tuple[Any, ...] = ()
    ) -> None:
        if self.outside.usage.exposes_variables(exception):
            # Only the original loop keeps what an iteration assigned before it failed.
            self.builder.emit("leave")
        else:
            failure = Failure(exception, message, position, traceback, None)
            self.builder.emit("fail", self._code(failure))

    def allow_interrupt(self, position: Any) -> None:
        """The runtime watches for it between tasks, so the IR has no statement for it."""
        self._code(Failure(INTERRUPT, None, position, (), None))

    def _code(self, failure: Failure) -> int:
        return self.shared.failures.setdefault(failure, len(self.shared.failures) + 1)

    def callers(self) -> list[Frame]:
        """This frame, and those that it is inlined in."""
        return [self]


class HelperFrame(Frame):
    def __init__(self, caller: Frame, call: Any, function: Any, directives: dict[str, Any]) -> None:
        super().__init__(caller.shared, directives)
        self.caller, self.call, self.function = caller, call, function
        self.end = Label(0)
        self.returned: Place | None = None

    def callers(self) -> list[Frame]:
        return [self, *self.caller.callers()]

    def variable(self, entry: Any) -> Place:
        if entry not in self.variables and entry.scope is self.function.local_scope:
            self.variables[entry] = self.storage.cell(entry.name, entry.type)
        return super().variable(entry)

    def fail(
        self, exception: str, message: str | None, position: Any, traceback: tuple[Any, ...] = ()
    ) -> None:
        name = self.function.entry.qualified_name
        if propagates_errors(self.function):
            self.caller.fail(exception, message, self.call.pos, (*traceback, (name, position)))
            return
        if self.shared.ignored is None:
            slot = Slot((IGNORED,), "i32", Role(), ((f"{IGNORED} = ",), ""))
            self.shared.ignored = self.host.variable("ignored", slot)
        code = self._code(Failure(exception, message, position, traceback, name))
        self.builder.set(self.shared.ignored, apply("max", self.shared.ignored, code))
        self.return_zero()
        self.builder.exit(self.end)

    def return_zero(self) -> None:
        """Sets the result that Cython gives a function that fails, or runs off its end."""
        ctype = self.function.return_type
        if self.returned is not None and (ctype.is_numeric or ctype.is_ptr):
            zero = Pointer.to(None) if ctype.is_ptr else constant("i32", 0)
            self.returned.write(self.storage.convert(zero, ctype))
