"""Finds things in Cython's tree."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from Cython.Compiler import ExprNodes, Nodes
from Cython.Compiler.Scanning import FileSourceDescriptor

LOOP_OPTIONS = ("start", "stop", "step", "num_threads", "chunksize", "threading_condition")
COMPARISONS = ("<", "<=", "==", "!=", ">=", ">")


def kind(node: Any) -> str:
    """Nodes are told apart by their exact class, so that an unknown subclass is never misread."""
    return type(node).__name__


def children(node: Any) -> Iterator[Any]:
    for attribute in node.child_attrs or ():
        child = getattr(node, attribute, None)
        for item in child if isinstance(child, list | tuple) else [child]:
            if isinstance(item, Nodes.Node):
                yield item


def walk(root: Any, enter: Callable[[Any], bool] = lambda node: True) -> Iterator[Any]:
    """`root`, and the nodes under it that `enter` accepts."""
    pending = [root]
    while pending:
        node = pending.pop()
        yield node
        pending += filter(enter, children(node))


def replace(parent: Any, old: Any, new: Any) -> None:
    for attribute in parent.child_attrs:
        child = getattr(parent, attribute, None)
        if child is old:
            setattr(parent, attribute, new)
        elif isinstance(child, list) and old in child:
            child[child.index(old)] = new


def without_casts(node: Any) -> Any:
    return without_casts(node.operand) if kind(node) == "TypecastNode" else node


def condition_of(conditional: Any) -> Any:
    """Its attribute has another name in some versions of Cython."""
    return getattr(conditional, "condition", None) or conditional.test


def function_name(entry: Any) -> str:
    """The C name of a function, or of a method's implementation."""
    return str(entry.func_cname or entry.cname)


def plain_name(name: str) -> str:
    """A function's name in the source, without the marks of a fused specialisation."""
    return re.sub(r"^__pyx_fuse(_\d+)+|\[.*", "", name)


def called_name(node: Any) -> str | None:
    """The C name of the function that a call names directly."""
    if kind(node) == "SimpleCallNode" and node.function.is_name and node.function.entry:
        return function_name(node.function.entry)
    return None


def is_local(entry: Any) -> bool:
    is_shared = entry.is_cglobal or entry.in_closure or entry.from_closure
    return bool((entry.is_local or entry.is_arg) and not is_shared)


def is_assigned_in(root: Any, entry: Any) -> bool:
    positions = {node.pos for node in walk(root)}
    return any(change.lhs.pos in positions for change in entry.cf_assignments)


def propagates_errors(function: Any) -> bool:
    if not isinstance(function, Nodes.CFuncDefNode):
        return True
    type = function.entry.type
    returns_object = type.return_type.is_pyobject or type.return_type.is_memoryviewslice
    return bool(type.exception_check or type.exception_value is not None or returns_object)


@dataclass(frozen=True)
class Site:
    """A node, and what surrounds it."""

    node: Any
    ancestors: tuple[Any, ...]  # From its function, or the module, down to its parent.
    directives: dict[str, Any]

    @property
    def function(self) -> Any:
        return self.ancestors[0]

    @property
    def function_name(self) -> str:
        entry = getattr(self.function, "entry", None)
        if entry is None:
            return "<module>"
        name = plain_name(entry.name or self.function.name)  # A generator's body has no entry name.
        return f"{entry.scope.name}.{name}" if entry.scope.is_c_class_scope else name


COPY_METHODS = ("copy", "copy_fortran")
_LOOPS = ("ForFromStatNode", "ForInStatNode")


def _is_users(node: Any) -> bool:
    """Cython's own utility code is in the tree too."""
    return bool(node.pos) and isinstance(node.pos[0], FileSourceDescriptor)


def _copies_view(function: Any) -> bool:
    is_method = kind(function) == "AttributeNode" and function.attribute in COPY_METHODS
    return is_method and bool(function.obj.type.is_memoryviewslice)


def _is_range_loop(loop: Any) -> bool:
    if kind(loop) == "ForFromStatNode":
        return bool(loop.from_range)
    function: Any = getattr(getattr(loop.iterator, "sequence", None), "function", None)
    return kind(function) == "NameNode" and function.name == "range"


class Module:
    """The loops of a module, and the functions that they might call."""

    def __init__(self, root: Any) -> None:
        self.root = root
        self.loops: list[Site] = []  # Each outermost prange.
        # These are outside any prange. A range loop comes before those inside it.
        self.ranges: list[Site] = []
        self.copies: list[Site] = []
        self.sweeps: list[Site] = []
        self.functions: dict[str, Site] = {}  # By C name.
        self._search(Site(root, (root,), root.directives), in_prange=False)

    def _search(self, site: Site, in_prange: bool) -> None:
        node, directives = site.node, site.directives
        is_prange = isinstance(node, Nodes.ParallelRangeNode)
        if is_prange and not in_prange:
            self.loops.append(site)
        elif isinstance(node, Nodes.CFuncDefNode):
            self.functions[function_name(node.entry)] = site
        elif isinstance(node, Nodes.CompilerDirectivesNode):
            directives = node.directives
        is_function = isinstance(node, Nodes.FuncDefNode) or node is self.root
        ancestors = (node,) if is_function else (*site.ancestors, node)
        if not in_prange:
            self._note(site)
        for child in children(node):
            inside = in_prange or (is_prange and child is node.body)
            if not isinstance(child, ExprNodes.ExprNode):
                self._search(Site(child, ancestors, directives), inside)
            elif not inside and _is_users(child):
                for part in walk(child):
                    if kind(part) not in _LOOPS:
                        self._note(Site(part, ancestors, directives))

    def _note(self, site: Site) -> None:
        node = site.node
        match kind(node):
            case "SliceAssignment" | "SliceReduction":
                self.sweeps.append(site)
            case "MemoryCopySlice" | "MemoryCopyScalar":
                self.copies.append(site)
            case "SimpleCallNode" if _copies_view(node.function):
                self.copies.append(site)
            case name if name in _LOOPS and _is_users(node) and _is_range_loop(node):
                self.ranges.append(site)

    @cached_property
    def nodes(self) -> list[Any]:
        return list(walk(self.root))

    @cached_property
    def functions_as_values(self) -> list[Any]:
        """The entries of the functions that a function pointer may have been given."""
        called = {node.function for node in self.nodes if isinstance(node, ExprNodes.CallNode)}
        names = (node for node in self.nodes if kind(node) == "NameNode" and node not in called)
        entries = (node.entry for node in names if node.entry and node.entry.is_cfunction)
        return list({function_name(entry): entry for entry in entries}.values())

    @cached_property
    def address_takers(self) -> dict[Any, list[Any]]:
        """For each variable or attribute, the nodes that take the address of it or of a member."""
        takers: dict[Any, list[Any]] = {}
        for node in self.nodes:
            if kind(node) == "AmpersandNode":
                root = node.operand
                while root.is_attribute and root.op == ".":
                    root = root.obj
                if root.is_name or root.is_attribute:
                    takers.setdefault(root.entry, []).append(node)
        return takers
