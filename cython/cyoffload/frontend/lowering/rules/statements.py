"""Assignments, branches and exceptions."""

import builtins
from functools import reduce
from typing import Any

from ...refusal import Unsupported
from ...tree import called_name, children, kind, walk
from .. import c_types
from ..frame import Frame, statement
from ..ir import TRUE, Scalar, cast
from ..places import Place
from ..values import Value
from . import complex_numbers
from .arithmetic import UPDATES, binary, refuse_overflow_check
from .expressions import bind

_NOTHING = ("PassStatNode", "CVarDefNode", "GlobalNode", "NonlocalNode", "GILExitNode")


@statement(*_NOTHING)
def _nothing(frame: Frame, node: Any) -> None:
    pass


@statement("StatListNode")
def _sequence(frame: Frame, node: Any) -> None:
    for child in node.stats:
        frame.run(child)


@statement("ExprStatNode")
def _expression(frame: Frame, node: Any) -> None:
    frame.value(node.expr)


@statement("CompilerDirectivesNode")
def _directives(frame: Frame, node: Any) -> None:
    outer, frame.directives = frame.directives, node.directives
    frame.run(node.body)
    frame.directives = outer


@statement("LetNode")
def _let(frame: Frame, node: Any) -> None:
    bind(frame, node)
    frame.run(node.body)


@statement("TempsBlockNode")
def _temporaries(frame: Frame, node: Any) -> None:
    for handle in node.temps:
        frame.variables[handle] = frame.storage.cell("temp", handle.type)
    frame.run(node.body)


@statement("SingleAssignmentNode")
def _assignment(frame: Frame, node: Any) -> None:
    frame.evaluate(node.rhs)
    if (change := _change_to_target(frame, node)) is None:
        _finish_assignment(frame, node.lhs, node.rhs)
        return
    frame.evaluate(node.lhs)
    _update(frame, frame.place(node.lhs), node.rhs.operator, frame.result(change))


def _finish_assignment(frame: Frame, target: Any, source: Any) -> None:
    if kind(target) == "TupleNode":
        values = frame.keep(frame.result(source), source.type)
        if not isinstance(values, dict):
            raise Unsupported("unpacks a Python object", "Use a ctuple.")
        for item, value in zip(target.args, values.values(), strict=True):
            frame.assign(item, value)
        return
    frame.evaluate_operands(target)
    frame.write(target, frame.result(source))


def _change_to_target(frame: Frame, node: Any) -> Any:
    """The `x` of `a[i] = a[i] op x`, which other iterations may share only as an update."""
    target, source = node.lhs, node.rhs
    is_plain = target.is_name and not target.type.is_complex
    if is_plain or getattr(source, "operator", None) not in UPDATES or source.is_temp:
        return None
    if not hasattr(source, "operand2") or not _can_update(
        target.type, source.type, source.operator
    ):
        return None
    refuse_overflow_check(source)
    pairs = [(source.operand1, source.operand2), (source.operand2, source.operand1)]
    for old, change in pairs[: 1 if source.operator == "-" else 2]:
        # A helper could change what the target's index is computed from.
        names = (called_name(call) for call in walk(change) if kind(call) == "SimpleCallNode")
        has_helper = any(name is None or name in frame.module.functions for name in names)
        if _same(target, old) and (source.inplace or not has_helper):
            return change
    return None


def _can_update(target: Any, result: Any, operator: str) -> bool:
    if c_types.bare(target).is_complex:
        return operator in ("+", "-") and c_types.bare(target).same_as(result)
    return c_types.is_scalar(target) and c_types.is_scalar(result)


# What, besides their operands, two expressions without effects must share to be the same.
_IDENTITY = {
    "NameNode": "entry",
    "IntNode": "value",
    "AttributeNode": "attribute",
    **dict.fromkeys(("AddNode", "SubNode", "MulNode", "IntBinopNode", "DivNode"), "operator"),
    **dict.fromkeys(("ModNode", "UnaryMinusNode", "DereferenceNode"), "operator"),
    **dict.fromkeys(("IndexNode", "BufferIndexNode", "MemoryViewIndexNode"), "type"),
    **dict.fromkeys(("TypecastNode", "CoerceToTempNode", "NoneCheckNode"), "type"),
}


def _same(a: Any, b: Any) -> bool:
    if a is b:
        return True
    key = _IDENTITY.get(kind(a))
    if key is None or kind(a) != kind(b) or getattr(a, key) != getattr(b, key):
        return False
    left, right = list(children(a)), list(children(b))
    return len(left) == len(right) and all(map(_same, left, right))


def _update(frame: Frame, place: Place, operator: str, value: Value) -> None:
    if isinstance(value, Scalar):
        place.update(UPDATES[operator], value)
        return
    for name, part in {name: frame.builder.keep(part) for name, part in value.items()}.items():
        place.member(name).update(UPDATES[operator], part)


@statement("InPlaceAssignmentNode")
def _in_place(frame: Frame, node: Any) -> None:
    """Only elements of views and their members are left in this form, which is C's own."""
    frame.evaluate(node.rhs)
    frame.evaluate(node.lhs)
    place, value, ctype = frame.place(node.lhs), frame.result(node.rhs), node.lhs.type
    operator = "/" if node.operator == "//" else node.operator
    if operator in UPDATES and _can_update(ctype, node.rhs.type, operator):
        _update(frame, place, operator, value)
    elif ctype.is_complex and isinstance(value, dict):
        result = complex_numbers.binary(frame, operator, place.read(), value)
        frame.write(node.lhs, result)
    elif c_types.is_scalar(ctype) and operator != "**":
        place.write(binary(operator, place.read(), value))
    else:
        raise Unsupported(f"uses `{node.operator}=` on a {ctype}", "Write the assignment in full.")


@statement("CascadedAssignmentNode")
def _cascade(frame: Frame, node: Any) -> None:
    for source in (node.rhs, *node.coerced_values):
        frame.evaluate(source)
    for target, source in zip(node.lhs_list, node.cloned_values, strict=True):
        frame.evaluate(source)
        _finish_assignment(frame, target, source)


@statement("ParallelAssignmentNode")
def _parallel(frame: Frame, node: Any) -> None:
    if any(kind(part) != "SingleAssignmentNode" for part in node.stats):
        raise Unsupported("chains an assignment of several variables", "Split the assignment.")
    for part in node.stats:
        frame.evaluate(part.rhs)
    for part in node.stats:
        _finish_assignment(frame, part.lhs, part.rhs)


@statement("IfStatNode")
def _if(frame: Frame, node: Any, first: int = 0) -> None:
    if first == len(node.if_clauses):
        frame.run(node.else_clause)
        return
    clause = node.if_clauses[first]
    condition = frame.truth(frame.value(clause.condition))
    if node.else_clause is None and len(node.if_clauses) == 1 and _only_raises(clause.body):
        frame.builder.guard(condition, lambda: frame.run(clause.body))
        return
    frame.builder.branch(
        condition, lambda: frame.run(clause.body), lambda: _if(frame, node, first + 1)
    )


@statement("SwitchStatNode")
def _switch(frame: Frame, node: Any) -> None:
    tested = frame.value(node.test)
    tested = frame.builder.keep(cast(c_types.promoted(tested.type), tested))

    def choose(cases: list[Any]) -> None:
        if not cases:
            frame.run(node.else_clause)
            return
        tests = [tested.eq(cast(tested.type, frame.value(one))) for one in cases[0].conditions]
        frame.builder.branch(
            reduce(Scalar.__or__, tests),
            lambda: frame.run(cases[0].body),
            lambda: choose(cases[1:]),
        )

    choose(node.cases)


def _only_raises(node: Any) -> bool:
    if kind(node) == "StatListNode":
        return len(node.stats) == 1 and _only_raises(node.stats[0])
    return kind(node) == "RaiseStatNode" or (
        kind(node) == "GILStatNode" and _only_raises(node.body)
    )


@statement("GILStatNode")
def _gil(frame: Frame, node: Any) -> None:
    last = kind([node.body, *getattr(node.body, "stats", [])][-1])
    if node.state == "nogil" or _only_raises(node.body):
        frame.run(node.body)
    elif last == "RaiseStatNode" or (last == "ReturnStatNode" and len(frame.callers()) == 1):
        frame.builder.emit("leave")
    else:
        raise Unsupported("takes the GIL", "Move the `with gil:` block out of the loop.")


@statement("RaiseStatNode")
def _raise(frame: Frame, node: Any) -> None:
    """A built-in exception with a literal message is raised by the module; others by the loop."""
    if (simple := _simple_exception(node)) is None:
        frame.builder.emit("leave")
    else:
        frame.fail_if(TRUE, node, *simple)


def _simple_exception(node: Any) -> tuple[str, str | None] | None:
    if node.exc_type is None or node.exc_tb or node.cause:
        return None
    raised, arguments = node.exc_type, [node.exc_value] if node.exc_value else []
    if hasattr(raised, "function") and not getattr(raised, "kwdict", None):
        packed = getattr(raised, "arg_tuple", None)
        raised, arguments = raised.function, packed.args if packed else raised.args
    is_builtin = raised.is_name and (raised.entry.is_builtin or raised.entry.scope.is_builtin_scope)
    name = raised.name if is_builtin else ""
    exception = getattr(builtins, name, None)
    if not (isinstance(exception, type) and issubclass(exception, Exception)):
        return None
    if arguments is None or len(arguments) > 1:
        return None
    if not arguments:
        return name, None
    is_text = kind(arguments[0]) in ("UnicodeNode", "StringNode")
    text = getattr(arguments[0], "unicode_value", None) or arguments[0].value if is_text else None
    return (name, text) if isinstance(text, str) and "\0" not in text else None


@statement("AssertStatNode")
def _assert(frame: Frame, node: Any) -> None:
    enabled = frame.host.input("assertions", "bool", ("CYOFFLOAD_ASSERTIONS",))

    def test() -> None:
        fails = ~frame.truth(frame.value(node.condition))
        frame.builder.guard(fails, lambda: frame.run(node.exception))

    frame.builder.branch(enabled, test)


@statement("TryFinallyStatNode")
def _try_finally(frame: Frame, node: Any) -> None:
    frame.run(node.body)
    with frame.builder.aside() as cleanup:
        frame.run(node.finally_clause)
    if not cleanup.harmless:
        raise Unsupported(
            "has a `finally:` clause that does more than free memory",
            "Put those statements after the `try`.",
        )
