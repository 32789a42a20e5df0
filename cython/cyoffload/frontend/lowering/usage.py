"""Which of a function's variables matter before and after one of its loops.

Cython's own flow analysis cannot say: it forgets a prange's privates at each iteration.
"""

import builtins
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

from Cython.Compiler import ExprNodes, Nodes

from ..tree import Module, Site, called_name, children, is_local, kind, walk, without_casts
from .host import Role

ALLOCATORS = ("malloc", "calloc", "PyMem_Malloc", "PyMem_RawMalloc")
RELEASERS = ("free", "PyMem_Free", "PyMem_RawFree")


class Effect(NamedTuple):
    reads: frozenset[Any] = frozenset()  # It may read these before setting them.
    sets: frozenset[Any] = frozenset()  # It has set these whenever it runs to its end.

    def then(self, other: "Effect") -> "Effect":
        return Effect(self.reads | (other.reads - self.sets), self.sets | other.sets)


class Effects:
    """The effect of each statement of a module, worked out once."""

    def __init__(self) -> None:
        self._known: dict[Any, Effect] = {}

    def of(self, node: Any) -> Effect:
        if node is None:
            return Effect()
        if node not in self._known:
            self._known[node] = self._find(node)
        return self._known[node]

    def in_turn(self, nodes: list[Any]) -> Effect:
        reads: set[Any] = set()
        sets: set[Any] = set()
        for effect in map(self.of, nodes):
            reads |= effect.reads - sets
            sets |= effect.sets
        return Effect(frozenset(reads), frozenset(sets))

    def _assigning(self, target: Any) -> Effect:
        return Effect(sets=frozenset([target.entry])) if target.is_name else self.of(target)

    def _find(self, node: Any) -> Effect:
        match kind(node):
            case "StatListNode" | "CompilerDirectivesNode" | "LetNode" | "GILStatNode":
                return self.in_turn(list(children(node)))
            case "SingleAssignmentNode":
                return self.of(node.rhs).then(self._assigning(node.lhs))
            case "CascadedAssignmentNode":
                total = self.of(node.rhs)
                for target in node.lhs_list:
                    total = total.then(self._assigning(target))
                return total
            case "ParallelAssignmentNode":
                parts = [self.of(assignment) for assignment in node.stats]
                return Effect(_union(p.reads for p in parts), _union(p.sets for p in parts))
            case "IfStatNode":
                bodies = [clause.body for clause in node.if_clauses] + [node.else_clause]
                sets = frozenset.intersection(*(self.of(body).sets for body in bodies))
                return Effect(self._reads_of(children(node)), sets)
            case "ForFromStatNode" | "ParallelRangeNode":
                rest = (child for child in children(node) if child not in (node.target, node.body))
                turn = self._assigning(node.target).then(self.of(node.body))
                return Effect(self._reads_of(rest) | turn.reads)
        if isinstance(node, ExprNodes.ExprNode):
            return Effect(frozenset(name.entry for name in walk(node) if name.is_name))
        return Effect(self._reads_of(children(node)))

    def _reads_of(self, nodes: Any) -> frozenset[Any]:
        return _union(self.of(node).reads for node in nodes)


def _union(sets: Any) -> frozenset[Any]:
    return frozenset().union(*sets)


class Usage:
    """The roles of variables around one loop."""

    keeps_order = False  # Floats that several iterations add to one place must be added in turn.

    def __init__(self, site: Site, module: Module, effects: Effects) -> None:
        self.site, self.module, self.effects = site, module, effects
        self.loop = site.node
        self.inside = set(walk(self.loop.body))
        self.read_after = self._read_after()
        self.privates = self._privates()
        self._exposing: dict[str, bool] = {}  # Each check in the loop asks.

    def _privates(self) -> dict[Any, Any]:
        """The variables that the loop sets, each with the operator that reduces it, if any."""
        return dict(self.loop.privates)

    def role(self, entry: Any) -> Role:
        private = self.privates.get(entry)
        operator = private[0] if isinstance(private, tuple) else private
        reduction = operator in ("+", "-", "*", "&", "|", "^")
        if not is_local(entry) or self.escapes(entry):
            return Role(reduction=reduction)
        read_before = entry in self.effects.of(self.loop.body).reads
        return Role(
            read_before=read_before and entry is not self.loop.target.entry,
            read_after=entry in self.read_after,
            reduction=reduction,
            scratch=(entry.type.is_array or entry.type.is_ptr) and self._is_scratch(entry),
        )

    def escapes(self, entry: Any) -> bool:
        """Whether a pointer from outside the loop may point to it."""
        return not self.inside.issuperset(self.module.address_takers.get(entry, ()))

    def view_behind(self, entry: Any) -> Any:
        """The contiguous view, if the variable is only ever set to `&view[...]`."""
        if not (entry.type.is_ptr and is_local(entry) and len(entry.cf_assignments) == 1):
            return None
        source = entry.cf_assignments[0].rhs
        element: Any = source.operand if kind(source) == "AmpersandNode" else None
        if kind(element) != "MemoryViewIndexNode" or not element.base.is_name:
            return None
        ctype = element.base.type
        is_plain = element.type.is_numeric and entry.type.base_type.is_numeric
        return element.base.entry if is_plain and (ctype.is_c_contig or ctype.is_f_contig) else None

    def is_assigned(self, entry: Any) -> bool:
        """Whether anything outside the loop's body gives the variable a value."""
        return any(change.lhs.pos not in self._positions for change in entry.cf_assignments)

    def is_changed(self, entry: Any) -> bool:
        """Whether the loop's body, or a helper, may change the variable."""
        return self._is_set_inside(entry) or not is_local(entry) or self.escapes(entry)

    def _is_set_inside(self, entry: Any) -> bool:
        return any(change.lhs.pos in self._positions for change in entry.cf_assignments)

    def exposes_variables(self, exception: str) -> bool:
        """Whether a variable that the loop sets can be read after the loop has raised that."""
        if exception not in self._exposing:
            self._exposing[exception] = self._handler_sees_results(exception)
        return self._exposing[exception]

    def _handler_sees_results(self, exception: str) -> bool:
        results = {entry for entry in self.privates if self.role(entry).read_after}
        for node in filter(catches, self.site.ancestors):
            if isinstance(node, Nodes.TryFinallyStatNode):
                if results & self.effects.of(node.finally_clause).reads:
                    return True
            elif results and any(_may_handle(c, exception) for c in node.except_clauses):
                return True
        return not all(map(is_local, results))

    @cached_property
    def _positions(self) -> set[Any]:
        return {node.pos for node in self.inside}

    def _read_after(self) -> frozenset[Any]:
        effects = self.effects
        later = Effect(effects.of(self.loop.else_clause).reads)
        path = (*self.site.ancestors, self.loop)
        for parent, child in reversed(list(pairwise(path))):
            if isinstance(parent, Nodes.StatListNode):
                later = later.then(effects.in_turn(parent.stats[parent.stats.index(child) + 1 :]))
            elif _repeats(parent) or catches(parent):
                # A jump can come here past any assignment so far.
                parts = [part for part in children(parent) if part is not child or _repeats(parent)]
                target = getattr(parent, "target", None)
                reads = _union(effects.of(part).reads for part in parts if part is not target)
                later = Effect(later.reads | reads)
        return later.reads

    def _is_scratch(self, entry: Any) -> bool:
        """Whether it is the function's own memory, which the rest of it only fills and frees."""
        if entry.is_arg or any(map(_repeats, self.site.ancestors)):
            return False
        return entry not in self._read_outside

    @cached_property
    def _read_outside(self) -> set[Any]:
        outside = list(walk(self.site.function.body, lambda node: node is not self.loop.body))
        harmless = {use for node in outside for use in _uses_without_reading(node)}
        return {node.entry for node in outside if node.is_name and node not in harmless}


class RangeUsage(Usage):
    """A plain loop promises more than prange does: no other order, and nothing after an error."""

    keeps_order = True

    def _privates(self) -> dict[Any, Any]:
        entries = (node.entry for node in self.inside if kind(node) == "NameNode" and node.entry)
        return dict.fromkeys(e for e in entries if is_local(e) and self._is_set_inside(e))

    def exposes_variables(self, exception: str) -> bool:
        return True


def _uses_without_reading(node: Any) -> list[Any]:
    """The operands of `node` that name memory, but neither read it nor give it another name."""
    match kind(node):
        case "SingleAssignmentNode":
            source = without_casts(node.rhs)
            if kind(node.lhs) == "IndexNode":
                return [node.lhs.base]
            if kind(source) == "NullNode" or called_name(source) in ALLOCATORS:
                return [node.lhs]
        case "SimpleCallNode" if called_name(node) in RELEASERS:
            return [without_casts(node.args[0])]
        case "PrimaryCmpNode":
            return [node.operand1, node.operand2]
        case "CoerceToBooleanNode":
            return [node.arg]
    return []


def _may_handle(clause: Any, exception: str) -> bool:
    def matches(pattern: Any) -> bool:
        entry = pattern.entry if pattern.is_name else None
        known = entry and entry.scope.is_builtin_scope and getattr(builtins, entry.name, None)
        return not isinstance(known, type) or issubclass(getattr(builtins, exception), known)

    return not clause.pattern or any(map(matches, clause.pattern))


def _repeats(node: Any) -> bool:
    return isinstance(node, Nodes.LoopNode | Nodes.ParallelRangeNode)


def catches(node: Any) -> bool:
    """Whether an exception or a jump from inside the statement can run other code of it."""
    is_try = isinstance(node, Nodes.TryExceptStatNode | Nodes.TryFinallyStatNode)
    return is_try and not isinstance(node, Nodes.GILStatNode)
