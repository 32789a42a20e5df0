"""Finds scopes: host code around several launches, through which arrays may stay on a device.

A scope holds launches and blind statements. Under an `if` it may hold any statement, as a *look*:
the host's memory is made current before it, as it is on every way out of the scope. A *helper* is
a C function whose whole body could be in a scope, with no look. Called from one, it joins it.
"""

from dataclasses import dataclass, field
from itertools import groupby
from typing import Any

from Cython.Compiler import ExprNodes, Nodes

from .blind import Blindness, counts_in_python, has_plain_frame
from .regions import Region
from .scope_nodes import Handover, Look, Scope
from .tree import Module, called_name, children, kind, propagates_errors, replace, walk

_JUMPS = ("BreakStatNode", "ReturnStatNode")
_UNSEARCHED = Nodes.ParallelStatNode | Nodes.FuncDefNode | ExprNodes.ExprNode


@dataclass
class _Contents:
    """Of statements that can be in a scope."""

    loops_around: dict[Any, list[Any]] = field(default_factory=dict)  # For each prange or call.
    launches: int = 0  # On one path through them; a loop counts twice.
    looks: list[Any] = field(default_factory=list)
    calls: dict[Any, Any] = field(default_factory=dict)  # For each statement, its helper.
    heads: list[Any] = field(default_factory=list)  # Loops that look only as they begin.
    copies: dict[Any, tuple[Any, Any]] = field(default_factory=dict)  # Of one view to another.


def _together(parts: list[Any], count: Any = sum) -> _Contents | None:
    if None in parts:
        return None
    total = _Contents(launches=count(part.launches for part in parts))
    for part in parts:
        total.loops_around |= part.loops_around
        total.looks += part.looks
        total.heads += part.heads
        total.calls |= part.calls
        total.copies |= part.copies
    return total


class ScopeFinder:
    def __init__(self, module: Module, regions: list[Region], slices: dict[Any, list[Any]]) -> None:
        """`slices` has the blind slice statements, each with the nodes that make its launches."""
        self.module, self.blind, self.slices = module, Blindness(module), slices
        self.launched = {region.site.node for region in regions}
        self.pranges = {region.site.node for region in regions if self.blind.of_launch(region)}
        self.helpers: dict[Any, _Contents | None] = {}  # Each comes after those that it calls.
        self.joined: set[Any] = set()  # Helpers that a scope calls.
        self.raises = False  # Whether the function that is being changed propagates errors.

    def attach(self) -> None:
        """Changes the tree. Call it before the regions are attached."""
        nodes = self.module.nodes if self.pranges or self.slices else []
        settings = (getattr(node, "directives", None) or {} for node in nodes)
        if any(each.get("linetrace") or each.get("profile") for each in settings):
            return  # A tracer runs Python between any two statements.
        # A scope lives on the C stack, which a generator leaves.
        functions = [node for node in nodes if kind(node) in ("CFuncDefNode", "DefNode")]
        others = [function for function in functions if self._scan_helper(function) is None]
        helpers = [function for function, body in self.helpers.items() if body]
        for function in (*others, *reversed(helpers)):  # Whoever calls a helper comes before it.
            self.raises = propagates_errors(function)
            if function in self.joined:
                function.body = self._scope([function.body], [self.helpers[function]])
                function.body.is_helper = True
            else:
                (function.body,) = self._with_scopes([function.body])

    def _search(self, node: Any) -> None:
        if isinstance(node, _UNSEARCHED):
            return
        if kind(node) == "StatListNode":
            node.stats = self._with_scopes(node.stats)
            return
        for child in list(children(node)):
            if isinstance(child, Nodes.StatNode):
                replace(node, child, *self._with_scopes([child]))
            else:
                self._search(child)

    def _with_scopes(self, statements: list[Any]) -> list[Any]:
        result = []
        scanned = [(statement, self._scan(statement)) for statement in statements]
        for _, group in groupby(scanned, lambda pair: pair[1] is None):
            run, parts = map(list, zip(*group, strict=True))
            contents = _together(parts)
            if contents is None or contents.launches < 2:
                for statement in run:
                    self._search(statement)
                result += run
                continue
            first, *_, last = [n for n, part in enumerate(parts) if part.launches] * 2
            inner = slice(first, last + 1)
            result += [*run[:first], self._scope(run[inner], parts[inner]), *run[last + 1 :]]
            for statement in (*run[:first], *run[last + 1 :]):
                self._search(statement)
        return result

    def _scope(self, statements: list[Any], parts: list[Any]) -> Any:
        contents = _together(parts)
        assert contents is not None
        scope = Scope(statements[0].pos, stats=statements, has_calls=bool(contents.calls))
        scope.stands_alone, scope.raises = contents.launches > 1, self.raises
        parents = {child: node for node in walk(scope) for child in children(node)}
        loops = {loop for around in contents.loops_around.values() for loop in around}
        jumps = (node for loop in loops for node in walk(loop) if kind(node) in _JUMPS)
        is_regular = not contents.looks and not any(jumps)
        for node, around in contents.loops_around.items():
            node.in_scope, node.repeated_by = True, around if is_regular else None
        for node, helper in contents.calls.items():
            replace(parents[node], node, Handover(node.pos, stats=[node]))
            self.joined.add(helper)
        views = list(dict.fromkeys(view for pair in contents.copies.values() for view in pair))
        for node in (*contents.looks, *contents.heads, *contents.copies):
            look = Look(node.pos, stats=[node], raises=self.raises)
            if node in contents.copies:
                look.released = contents.copies[node][0]
                look.holders = [view for view in views if view is not look.released]
            replace(parents[node], node, look)
            if node in contents.looks:
                look.stats = self._with_scopes([node])
        return scope

    def _scan(self, node: Any, *, rare: bool = False, in_loop: bool = False) -> _Contents | None:
        """Nothing if the statement cannot be in a scope. One that is `rare` always can."""
        if node is None:
            return _Contents()
        try:
            contents = self._scan_plainly(node, rare, in_loop)
        except AttributeError:  # A node of an unforeseen shape must not fail the user's build.
            contents = None
        return _Contents(looks=[node]) if contents is None and rare else contents

    def _scan_plainly(self, node: Any, rare: bool, in_loop: bool) -> _Contents | None:
        def scan(part: Any, rare: bool = rare) -> _Contents | None:
            return self._scan(part, rare=rare, in_loop=in_loop)

        match kind(node):
            case "StatListNode":
                return _together([scan(statement) for statement in node.stats])
            case _ if node in self.launched:
                return _Contents({node: []}, launches=1) if node in self.pranges else None
            case _ if launches := self.slices.get(node):
                return _Contents({launch: [] for launch in launches}, launches=len(launches))
            case "GILStatNode" if node.state == "nogil":
                return scan(node.body)
            case "CompilerDirectivesNode":
                return scan(node.body)
            case "LetNode" if self.blind.of_value(node.temp_expression):
                return scan(node.body)
            case "IfStatNode" if all(self.blind.of_value(c.condition) for c in node.if_clauses):
                branches = [clause.body for clause in node.if_clauses] + [node.else_clause]
                return _together([scan(branch, rare=True) for branch in branches], max)
            case "SwitchStatNode" if self.blind.of_value(node.test):
                branches = [case.body for case in node.cases] + [node.else_clause]
                return _together([scan(branch, rare=True) for branch in branches], max)
            case "ForFromStatNode" | "WhileStatNode" | "ForInStatNode":
                return self._scan_loop(node, in_loop)
            case "SingleAssignmentNode" if views := self.blind.copied_view(node):
                return _Contents(copies={node: views})
            case "SingleAssignmentNode" if called_name(node.rhs) in self.module.functions:
                return self._scan_call(node, node.rhs) if self.blind.of_target(node.lhs) else None
            case "ExprStatNode" if called_name(node.expr) in self.module.functions:
                return self._scan_call(node, node.expr)
        return _Contents() if self.blind.of_statement(node) else None

    def _scan_call(self, statement: Any, call: Any) -> _Contents | None:
        helper = self.module.functions[str(called_name(call))].node
        body = self._scan_helper(helper)
        if body is None or not all(map(self.blind.of_argument, call.args)):
            return None
        if body.launches == 0:
            return _Contents() if propagates_errors(helper) and not body.copies else None
        return _Contents({statement: []}, launches=body.launches, calls={statement: helper})

    def _scan_helper(self, function: Any) -> _Contents | None:
        if function not in self.helpers:
            self.helpers[function] = None  # In case it calls itself.
            body = self._scan(function.body)
            is_plain = kind(function) == "CFuncDefNode" and has_plain_frame(function)
            del self.helpers[function]
            is_blind = is_plain and body and not body.looks and not body.heads
            self.helpers[function] = body if is_blind else None
        return self.helpers[function]

    def _scan_loop(self, loop: Any, in_loop: bool) -> _Contents | None:
        ending = self._scan(loop.else_clause, rare=True, in_loop=True)
        body = _together([self._scan(loop.body, in_loop=True), ending])
        if body is None:
            return None
        if kind(loop) == "ForInStatNode":
            is_blind = not in_loop and counts_in_python(loop)
            body.heads.append(loop)
        elif kind(loop) == "WhileStatNode":
            is_blind = self.blind.of_value(loop.condition)
        else:
            bounds = map(self.blind.of_value, (loop.bound1, loop.bound2, loop.step))
            is_blind = self.blind.of_target(loop.target) and all(bounds)
        body.launches *= 2
        for node in set(walk(loop.body)) & body.loops_around.keys():
            body.loops_around[node].append(loop)
        return body if is_blind else None
