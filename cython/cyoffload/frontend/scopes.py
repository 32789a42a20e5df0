"""Finds scopes: host code around several launches, through which arrays may stay on a device.

A scope holds launches and blind statements. Under an `if` it may hold any statement, as a *look*:
the host's memory is made current before it, as it is on every way out of the scope.
"""

from dataclasses import dataclass, field
from itertools import groupby
from typing import Any

from Cython.Compiler import Nodes

from .blind import Blindness, counts_in_python
from .regions import Region
from .scope_nodes import Look, Scope
from .tree import Module, children, kind, walk

_JUMPS = ("BreakStatNode", "ReturnStatNode")


@dataclass
class _Contents:
    """Of statements that can be in a scope."""

    loops_around: dict[Any, list[Any]] = field(default_factory=dict)  # For each prange.
    launches: int = 0  # On one path through them; a loop counts twice.
    looks: list[Any] = field(default_factory=list)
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
        total.copies |= part.copies
    return total


class ScopeFinder:
    def __init__(self, module: Module, regions: list[Region]) -> None:
        self.blind = Blindness(module)
        self.regions = [region for region in regions if self.blind.of_launch(region)]
        self.pranges = {region.site.node for region in self.regions}
        self.ancestors = {node for region in self.regions for node in region.site.ancestors}

    def attach(self) -> None:
        """Changes the tree. Call it before the regions are attached."""
        for function in dict.fromkeys(region.site.function for region in self.regions):
            # A scope lives on the C stack, which a generator leaves.
            if isinstance(function, Nodes.CFuncDefNode) or kind(function) == "DefNode":
                self._search(function)

    def _search(self, node: Any) -> None:
        if node not in self.ancestors:
            return
        if kind(node) == "StatListNode":
            node.stats = self._with_scopes(node.stats)
            return
        for child in list(children(node)):
            if isinstance(child, Nodes.StatNode):
                _replace(node, child, *self._with_scopes([child]))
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

    def _scope(self, statements: list[Any], parts: list[_Contents]) -> Any:
        contents = _together(parts)
        assert contents is not None
        scope = Scope(statements[0].pos, stats=statements)
        parents = {child: node for node in walk(scope) for child in children(node)}
        is_regular = not contents.looks and not any(kind(node) in _JUMPS for node in parents)
        for prange, loops in contents.loops_around.items():
            prange.in_scope, prange.repeated_by = True, loops if is_regular else None
        views = list(dict.fromkeys(view for pair in contents.copies.values() for view in pair))
        for node in (*contents.looks, *contents.heads, *contents.copies):
            look = Look(node.pos, stats=[node])
            if node in contents.copies:
                look.released = contents.copies[node][0]
                look.holders = [view for view in views if view is not look.released]
            _replace(parents[node], node, look)
            if node in contents.looks:
                look.stats = self._with_scopes([node])
        return scope

    def _scan(self, node: Any, *, rare: bool = False, in_loop: bool = False) -> _Contents | None:
        """Nothing if the statement cannot be in a scope. One that is `rare` always can."""
        if node is None:
            return _Contents()
        contents = self._scan_plainly(node, rare, in_loop)
        return _Contents(looks=[node]) if contents is None and rare else contents

    def _scan_plainly(self, node: Any, rare: bool, in_loop: bool) -> _Contents | None:
        def scan(part: Any, rare: bool = rare) -> _Contents | None:
            return self._scan(part, rare=rare, in_loop=in_loop)

        match kind(node):
            case "StatListNode":
                return _together([scan(statement) for statement in node.stats])
            case "ParallelRangeNode" if node in self.pranges:
                return _Contents({node: []}, launches=1)
            case "GILStatNode" if node.state == "nogil":
                return scan(node.body)
            case "CompilerDirectivesNode":
                return scan(node.body)
            case "LetNode" if self.blind.of_value(node.temp_expression):
                return scan(node.body)
            case "IfStatNode" if all(self.blind.of_value(c.condition) for c in node.if_clauses):
                branches = [clause.body for clause in node.if_clauses] + [node.else_clause]
                return _together([scan(branch, rare=True) for branch in branches], max)
            case "ForFromStatNode" | "WhileStatNode" | "ForInStatNode":
                return self._scan_loop(node, in_loop)
            case "SingleAssignmentNode" if views := self.blind.copied_view(node):
                return _Contents(copies={node: views})
        return _Contents() if self._is_blind(node) else None

    def _scan_loop(self, loop: Any, in_loop: bool) -> _Contents | None:
        body = _together([self._scan(part, in_loop=True) for part in (loop.body, loop.else_clause)])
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

    def _is_blind(self, node: Any) -> bool:
        match kind(node):
            case "SingleAssignmentNode":
                return self.blind.of_target(node.lhs) and self.blind.of_value(node.rhs)
            case "CascadedAssignmentNode":
                targets = map(self.blind.of_target, node.lhs_list)
                return all(targets) and self.blind.of_value(node.rhs)
            case "ParallelAssignmentNode":
                return all(map(self._is_blind, node.stats)) or self.blind.swaps_views(node)
        return kind(node) in ("BreakStatNode", "ContinueStatNode", "PassStatNode")


def _replace(parent: Any, old: Any, new: Any) -> None:
    for attribute in parent.child_attrs:
        child = getattr(parent, attribute, None)
        if child is old:
            setattr(parent, attribute, new)
        elif isinstance(child, list) and old in child:
            child[child.index(old)] = new
