"""Lets an Array stay on its device while compiled code has a view of it.

An Array *lends* its buffer to the arguments and local views of a function: the host's copy may then
be stale. Launches know that. Every other use of such a variable is found here, and first makes
current one element, the whole buffer until the next launch, or the whole buffer for good.
"""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any

from Cython.Compiler import ExprNodes, Nodes

from .lending_nodes import (
    Dispatcher,
    Examined,
    Need,
    Prepared,
    TouchedElement,
    WholeView,
    borrowing,
    bounds_of,
)
from .regions import Region
from .slices.copies import Copy
from .slices.sweeps import FoundSweep, Sweep
from .tree import (
    COPY_METHODS,
    LOOP_OPTIONS,
    Module,
    called_name,
    children,
    is_local,
    kind,
    replace,
    walk,
)

_GEOMETRY = ("shape", "strides", "suboffsets", "ndim", "size", "itemsize", "nbytes")
_LOOPS = ("ForFromStatNode", "WhileStatNode", "ForInStatNode", "ParallelWithBlockNode")
_COPIES = ("LaunchedCopy", "LaunchedFill")
_READ_ATTRIBUTES = ("rhs", "value", "condition", "test", "bound1", "bound2")


def attach_lending(module: Module, regions: list[Region], slices: list[FoundSweep | Copy]) -> None:
    """Changes the tree. Call it last."""
    launches: dict[Any, Sequence[Region | Copy]] = {each.site.node: [each] for each in regions}
    for each in slices:
        if isinstance(each, FoundSweep):
            launches[each.site.node] = each.regions
        elif kind(each.site.node) in _COPIES:
            launches[each.site.node] = [each]
    sites = [each.site for parts in launches.values() for each in parts if each.report.devices]
    nodes = module.nodes if sites else []
    functions = [node for node in nodes if kind(node) in ("CFuncDefNode", "DefNode")]
    launchers = _launchers(module, {site.function for site in sites})
    borrowers = [
        _Function(function, launches, launchers)
        for function in functions
        if kind(function) == "DefNode" or function in launchers.values()
    ]
    try:
        for function in borrowers:
            function.follow_views()
    except AttributeError:  # A node of an unforeseen shape must not fail the user's build.
        return
    for function in borrowers:
        function.borrow()
    for node in nodes:
        if kind(node) == "FusedCFuncDefNode" and node.py_func:
            _spare_dispatcher(node.py_func)


def _launchers(module: Module, direct: set[Any]) -> dict[str, Any]:
    """The C functions that may make a launch, by name. They take lent buffers as arguments."""
    functions = {name: site.node for name, site in module.functions.items()}
    callees = {name: set(map(called_name, walk(node))) for name, node in functions.items()}
    found = {name for name, node in functions.items() if node in direct}
    while more := {name for name in functions if callees[name] & found} - found:
        found |= more
    return {name: functions[name] for name in found}


def _spare_dispatcher(function: Any) -> None:
    for parent in list(walk(function.body)):
        for node in list(children(parent)):
            if kind(node) == "SingleAssignmentNode" and getattr(node.lhs, "name", "") == "arg":
                replace(parent, node, Examined(node.pos, stats=[node]))
    function.body = Dispatcher(function.pos, stats=[function.body])


def _parts(node: Any) -> Iterator[Any]:
    yield from children(node)
    if isinstance(node, Nodes.ParallelRangeNode):
        yield from filter(None, (getattr(node, option, None) for option in LOOP_OPTIONS))


class _Function:
    def __init__(
        self, node: Any, launches: dict[Any, Sequence[Region | Copy]], launchers: dict[str, Any]
    ) -> None:
        self.node, self.launches, self.launchers = node, launches, launchers
        self.views = _own_views(node)
        self.parents: dict[Any, Any] = {}
        self.launching: set[Any] = set()  # Launches, calls that make them, and the nodes above.
        self.needs: dict[Any, dict[Any, Need]] = {}  # By loop, then by view.

    def follow_views(self) -> None:
        if not self.views:
            return
        self._find_parents(self.node)
        for node in self.parents:
            if node in self.launches or called_name(node) in self.launchers:
                self.launching.update((node, *self._ancestors(node)))
        names = [node for node in self.parents if self._is_view(node)]
        for name in names:
            self._follow(name)
        for name in self._hidden_names():
            name.__class__ = WholeView
        inside: dict[Any, list[Any]] = {loop: [] for loop in self.needs}
        for name in names:
            for loop in inside.keys() & self._ancestors(name):
                inside[loop].append(name)
        for loop, needs in self.needs.items():
            self._prepare(loop, needs, inside[loop])

    def _find_parents(self, root: Any) -> None:
        pending = [root]
        while pending:
            node = pending.pop()
            parts = [part for part in _parts(node) if part not in self.parents]
            self.parents.update(dict.fromkeys(parts, node))
            pending += parts

    def _ancestors(self, node: Any) -> list[Any]:
        found = []
        while node := self.parents.get(node):
            found.append(node)
        return found

    def _is_view(self, node: Any) -> bool:
        return kind(node) == "NameNode" and node.entry in self.views

    def _hidden_names(self) -> list[Any]:
        """Those in expressions that a node holds without listing them as its children."""
        held = (
            item
            for node in self.parents
            for value in vars(node).values()
            for item in (value if isinstance(value, list) else [value])
        )
        roots = (n for n in held if isinstance(n, ExprNodes.ExprNode) and n not in self.parents)
        nodes = (node for root in roots for node in walk(root))
        return [node for node in nodes if self._is_view(node) and node not in self.parents]

    def borrow(self) -> None:
        for argument in self.node.args if kind(self.node) == "DefNode" else ():
            if argument.entry in self.views:
                argument.type = borrowing(argument.type)
        for node in self.parents:
            is_conversion = kind(node) == "CoerceToMemViewSliceNode"
            if is_conversion and self._is_followed(node) and not self._host_loop(node):
                node.type = borrowing(node.type)

    def _follow(self, name: Any) -> None:
        """Sees to it that the host's memory is current for this use of a view."""
        for block in self._ancestors(name):
            if kind(block) == "SingleBlock":  # It may also run as written, with no launch.
                block.views[name.entry] = Need.EXPOSE
        if launch := self._launch_around(name):
            # Threads must not each take the buffer back from the host.
            team, call = self._host_loop(launch), self.parents[self._derived(name)]
            if team or called_name(call) in self.launchers:
                self._note(team or launch, name.entry, Need.EXPOSE)
            for each in () if team else self.launches[launch]:
                each.views[name.entry] = Need.READ if name.type.dtype.is_const else Need.WRITE
            return
        need, loop = self._need(name), self._host_loop(name)
        if need == Need.NOTHING:
            return
        element = self.parents[self._derived(name)]
        if loop:
            self._note(loop, name.entry, need)
        elif kind(element) != "MemoryViewIndexNode" or need == Need.EXPOSE:
            name.__class__, name.need = WholeView, need
        elif self._outlasts_a_launch(element):
            name.__class__ = WholeView
        else:
            element.__class__, element.view, element.need = TouchedElement, name.entry, need

    def _note(self, loop: Any, view: Any, need: Need) -> None:
        needs = self.needs.setdefault(loop, {})
        needs[view] = max(need, needs.get(view, Need.NOTHING))

    def _prepare(self, loop: Any, needs: dict[Any, Need], inside: list[Any]) -> None:
        copies = [(name.entry, self._copied_to(name)) for name in inside]
        while short := [(a, b) for a, b in copies if needs.get(a, 0) < needs.get(b, 0)]:
            for source, target in short:
                self._note(loop, source, needs[target])
        uses = {name: need for name in inside if (need := self._need(name))}
        elements = {self.parents[self._derived(name)]: name for name in uses}
        are_plain = all(kind(each) == "MemoryViewIndexNode" for each in elements)
        prepared = Prepared(loop.pos, stats=[loop], needs=needs)
        if self.launching and are_plain and Need.EXPOSE not in needs.values() and _is_plain(loop):
            for element, name in elements.items():
                element.__class__, element.view, element.need = (
                    TouchedElement,
                    name.entry,
                    uses[name],
                )
            prepared.elements = list(elements)
        replace(self.parents[loop], loop, prepared)

    def _launch_around(self, name: Any) -> Any:
        """The outermost launch that uses the view, as opposed to evaluating it beforehand."""
        found = None
        for part, node in pairwise([name, *self._ancestors(name)]):
            inside = getattr(node, "value" if isinstance(node, Sweep) else "body", None)
            if node in self.launches and part is inside:
                found = node
        view = self._derived(name)
        user = self.parents[view]
        if kind(user) == "SingleAssignmentNode" and user.lhs in self.launches:
            user = user.lhs
        is_copied = kind(user) in _COPIES
        is_swept = isinstance(user, Sweep) and view in user.views and user in self.launches
        return found or (user if is_copied or is_swept else None)

    def _host_loop(self, node: Any) -> Any:
        """The outermost loop around it that makes no launch, or block that runs on threads."""
        found = None
        for loop in self._ancestors(node):
            is_team = kind(loop) == "ParallelWithBlockNode"
            if is_team or (kind(loop) in _LOOPS and loop not in self.launching):
                found = loop
        return found

    def _derived(self, view: Any) -> Any:
        """The outermost expression that is only another view of the same buffer."""
        parent = self.parents[view]
        is_same = kind(parent) in ("CoerceToTempNode", "NoneCheckNode")
        is_slice = kind(parent) == "MemoryViewSliceNode" and parent.base is view
        is_turned = kind(parent) == "AttributeNode" and parent.is_memslice_transpose
        return self._derived(parent) if is_same or is_slice or is_turned else view

    def _copied_to(self, view: Any) -> Any:
        view = self._derived(view)
        parent = self.parents[view]
        is_copy = kind(parent) == "SingleAssignmentNode" and parent.rhs is view
        return parent.lhs.entry if is_copy and self._is_target(parent.lhs) else None

    def _is_target(self, node: Any) -> bool:
        return isinstance(node, ExprNodes.NameNode) and node.entry in self.views

    def _is_followed(self, view: Any) -> bool:
        """Whether it goes to a variable that may hold a lent buffer."""
        if self._copied_to(view):
            return True
        view = self._derived(view)
        call = self.parents[view]
        callee = self.launchers.get(called_name(call) or "")
        if not callee or self._host_loop(call):
            return False
        parameters = dict(zip(call.args, callee.local_scope.arg_entries, strict=False))
        return parameters.get(view) in _own_views(callee)

    def _need(self, name: Any) -> Need:
        view = self._derived(name)
        parent = self.parents[view]
        match kind(parent):
            case "SingleAssignmentNode" if parent.lhs is name:
                return Need.NOTHING
            case "MemoryViewIndexNode" if parent.base is view:
                return self._need_of_element(parent)
            case "AttributeNode" if parent.attribute in _GEOMETRY:
                return Need.NOTHING
            case "AttributeNode" if parent.attribute in COPY_METHODS:
                return Need.READ
            case "CoerceToPyTypeNode" if (
                getattr(self.parents[parent], "attribute", "") in _GEOMETRY
            ):
                return Need.NOTHING
            case "PrimaryCmpNode" if parent.is_memslice_nonecheck:
                return Need.NOTHING
            case "PythonCapiCallNode" if parent.function.cname == "__Pyx_MemoryView_Len":
                return Need.NOTHING
        return Need.NOTHING if self._is_followed(name) else Need.EXPOSE

    def _need_of_element(self, element: Any) -> Need:
        place, user = element, self.parents[element]
        while place is getattr(user, "obj", None) or place is getattr(user, "base", None):
            place, user = user, self.parents[user]
        is_call = isinstance(user, ExprNodes.SimpleCallNode) and not user.type.is_pyobject
        parameters = getattr(user.function_type(), "args", ()) if is_call else ()
        if (
            kind(user) == "AmpersandNode"
            or not (place.type.is_numeric or place.type.is_enum or place.type.is_struct)
            or any(parameter.type.is_reference for parameter in parameters)
        ):
            return Need.EXPOSE
        if isinstance(user, ExprNodes.ExprNode):
            # A function with no result may be a macro that assigns to its argument.
            assigns = isinstance(user, ExprNodes.DecrementIncrementNode) or user.type.is_void
            return Need.WRITE if assigns or user.is_sequence_constructor else Need.READ
        is_read = any(place is getattr(user, name, None) for name in _READ_ATTRIBUTES)
        return Need.READ if is_read or isinstance(user, Sweep) else Need.WRITE

    def _outlasts_a_launch(self, element: Any) -> bool:
        """Whether a call in its expression may make a launch between its lookup and its use."""
        for part, node in pairwise([element, *self._ancestors(element)]):
            if not isinstance(node, ExprNodes.ExprNode | Sweep):
                return False
            if any(other in self.launching and other is not part for other in children(node)):
                return True
        return False


def _is_plain(loop: Any) -> bool:
    """Whether it is an innermost C loop whose length is known beforehand."""
    if kind(loop) != "ForFromStatNode":
        return False
    bounds = bounds_of(loop)
    inside = list(walk(loop))[1:]
    return all(
        bound.is_literal or kind(bound) in ("NameNode", "ResultRefNode") for bound in bounds
    ) and not any(
        kind(node) in _LOOPS or (isinstance(node, ExprNodes.ExprNode) and node.type.is_pyobject)
        for node in inside
    )


def _own_views(function: Any) -> set[Any]:
    entries = function.local_scope.entries.values()
    return {entry for entry in entries if entry.type.is_memoryviewslice and is_local(entry)}
