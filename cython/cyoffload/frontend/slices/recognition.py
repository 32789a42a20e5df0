"""Turns whole-slice expressions into sweeps, while Cython analyses the types of a function.

Only then are all variables' types known, so each candidate gets a class that decides for itself.
"""

from collections.abc import Iterator
from typing import Any

from Cython.Compiler import Errors, ExprNodes, Nodes, PyrexTypes

from ..lowering.c_types import unqualified
from ..tree import children, kind, replace, walk
from .declared import elementwise_operands, entry_of, has_view, view_type
from .sweeps import Item, SliceAssignment, SliceReduction, Uniform, fold_types

_FOLDS = ("sum", "min", "max")


def mark_candidates(root: Any) -> Any:
    """A stage for just before Cython analyses expressions."""
    for node in walk(root):
        match kind(node):
            case "SingleAssignmentNode" if kind(node.lhs) in ("IndexNode", "SliceIndexNode"):
                node.__class__ = _Assignment
            case "InPlaceAssignmentNode":
                node.__class__ = _InPlace
            case "SimpleCallNode" if len(node.args or ()) == 1 and _fold_of(node, root.scope):
                node.__class__ = _Call
    return root


def _fold_of(call: Any, env: Any) -> str | None:
    """Which of the reductions of `cimport cyoffload` a call names, if any."""
    if not any(
        module.qualified_name == "cyoffload" for module in env.global_scope().cimported_modules
    ):
        return None
    function = call.function
    entry: Any = entry_of(function, env) if getattr(function, "obj", function).is_name else None
    is_ours = entry and entry.scope and entry.scope.qualified_name == "cyoffload"
    return str(entry.name) if is_ours and entry.name in _FOLDS else None


class _Assignment(Nodes.SingleAssignmentNode):
    def analyse_types(self, env: Any, *rest: Any, **named: Any) -> Any:
        self.__class__ = Nodes.SingleAssignmentNode  # It is part of a parallel assignment.
        return self.analyse_types(env, *rest, **named)

    def analyse_expressions(self, env: Any) -> Any:
        self.__class__ = Nodes.SingleAssignmentNode
        target = view_type(self.lhs, env)
        if not target or target.item.is_pyobject or not has_view(self.rhs, env):
            return self.analyse_expressions(env)
        source = view_type(self.rhs, env)
        if source and (source.same_items(target) or not source.item.is_numeric):
            return self.analyse_expressions(env)
        parts = _Parts(self, self.rhs, env, self.lhs)
        if not parts.python_objects:
            parts.add_target(self.lhs)
            return parts.assignment(parts.substituted())
        parts.keep_for_cython()
        with Errors.local_errors(ignore=True) as errors:
            stock = self.analyse_expressions(env)
        return parts.refused(Nodes.PassStatNode(self.pos)) if errors else stock


class _InPlace(Nodes.InPlaceAssignmentNode):
    def analyse_expressions(self, env: Any) -> Any:
        self.__class__ = Nodes.InPlaceAssignmentNode
        target = view_type(self.lhs, env)
        if not target or not target.item.is_numeric or self.operator == "@":
            return self.analyse_expressions(env)
        is_whole = kind(self.lhs) not in ("IndexNode", "SliceIndexNode")
        parts = _Parts(self, self.rhs, env, self.lhs)
        if parts.python_objects and is_whole:  # Stock Cython binds the name to Python's result.
            parts.keep_for_cython()
            return self.analyse_expressions(env)
        if parts.python_objects:
            return parts.refused(Nodes.PassStatNode(self.pos))
        whole = ExprNodes.IndexNode(self.pos, base=self.lhs, index=ExprNodes.EllipsisNode(self.pos))
        old = parts.add_target(whole if is_whole else self.lhs)
        return parts.assignment(
            ExprNodes.binop_node(self.pos, self.operator, old, parts.substituted())
        )


class _Call(ExprNodes.SimpleCallNode):
    def _fold(self, env: Any) -> str | None:
        """A whole view is left to the function of the .pxd."""
        (argument,) = self.args
        is_whole = argument.is_name or not has_view(argument, env)
        return None if is_whole else _fold_of(self, env)

    def infer_type(self, env: Any) -> Any:
        # The type of the elements is not known yet, and any number fits an object.
        return PyrexTypes.py_object_type if self._fold(env) else super().infer_type(env)

    def analyse_types(self, env: Any) -> Any:
        fold = self._fold(env)
        self.__class__ = ExprNodes.SimpleCallNode
        if fold is None:
            return self.analyse_types(env)
        parts = _Parts(self, self.args[0], env)
        failed = ExprNodes.RawCNameExprNode(self.pos, PyrexTypes.error_type)
        if parts.python_objects:
            return parts.refused(failed)
        value = parts.substituted().analyse_types(env)
        if (types := fold_types(fold, value.type)) is None:
            if not value.type.is_error:
                Errors.error(self.pos, f"cyoffload.{fold} cannot take values of type {value.type}")
            return failed
        total, result = types
        fields = parts.fields(_converted(value, total, env))
        reduction = SliceReduction(self.pos, fold=fold, type=total, **fields)
        if result.is_complex:
            return reduction.coerce_to(result, env)
        return ExprNodes.TypecastNode(self.pos, type=result, operand=reduction)


class _Analysed(ExprNodes.ExprNode):
    """Hands Cython an operand that it would otherwise analyse a second time."""

    subexprs = ("node",)

    def analyse_types(self, env: Any) -> Any:
        return self.node


class _Parts:
    """Splits an expression into what is evaluated once, and what is left for each element."""

    def __init__(self, holder: Any, root: Any, env: Any, target: Any = None) -> None:
        self.holder, self.env = holder, env
        self.views: list[Any] = []
        self.uniforms: list[Any] = []
        self._numbers: dict[Any, int] = {}  # Of views, by their spelling.
        self._target_spelling = _spelling(target)
        self._bound: set[Any] = set()  # Temporaries that are set for each element.
        self._root = root
        self._leaves = [
            (parent, leaf, is_elementwise, _spelling(leaf), leaf.analyse_types(env))
            for parent, leaf, is_elementwise in list(self._find_leaves(holder, root))
        ]
        self.python_objects = [
            node
            for parent, leaf, is_elementwise, _, node in self._leaves
            if is_elementwise
            and node.type.is_pyobject
            and not isinstance(parent, ExprNodes.SimpleCallNode)
        ]

    def _find_leaves(self, parent: Any, node: Any) -> Iterator[tuple[Any, Any, bool]]:
        """Each largest part that is a view or holds none, and whether a view is taken apart."""
        if node in self._bound:
            return
        operands = elementwise_operands(node, self.env)
        is_mixed = kind(node) == "CascadedCmpNode" or not self._bound.isdisjoint(walk(node))
        if view_type(node, self.env) or not (is_mixed or has_view(node, self.env)):
            yield parent, node, True
            return
        if kind(node) == "EvalWithTempExprNode":
            self._bound.add(node.lazy_temp)
        for operand in node.args if isinstance(node, ExprNodes.SimpleCallNode) else operands:
            if operand in operands:
                yield from self._find_leaves(node, operand)
            else:
                yield node, operand, False

    def keep_for_cython(self) -> None:
        for parent, leaf, *_, node in self._leaves:
            replace(parent, leaf, _Analysed(leaf.pos, node=node))

    def refused(self, stand_in: Any) -> Any:
        Errors.error(
            self.python_objects[0].pos,
            "A slice expression cannot use a Python object. "
            "Give it a C type, or make it a memoryview.",
        )
        return stand_in

    def add_target(self, target: Any) -> Any:
        return self._item(target.analyse_target_types(self.env), self._target_spelling)

    def substituted(self) -> Any:
        """The expression for one element, not yet analysed."""
        root = self._root
        for parent, leaf, is_elementwise, spelling, node in self._leaves:
            if is_elementwise and node.type.is_memoryviewslice:
                part = self._item(node, spelling)
            elif (
                node.is_literal or node.type.is_error or (node.is_name and not node.type.is_numeric)
            ):
                part = _Analysed(leaf.pos, node=node)
            else:
                part = Uniform(leaf.pos, number=len(self.uniforms), type=unqualified(node.type))
                self.uniforms.append(node)
            replace(parent, leaf, part)
            root = part if leaf is self._root else root
        return root

    def _item(self, view: Any, spelling: Any) -> Any:
        if not view.type.is_memoryviewslice:  # Cython has reported an error in it.
            return ExprNodes.RawCNameExprNode(view.pos, PyrexTypes.error_type)
        view.type.assert_direct_dims(view.pos)
        number = self._numbers.setdefault(spelling or view, len(self.views))
        if number == len(self.views):
            self.views.append(view)
        return Item(view.pos, number=number, type=unqualified(view.type.dtype))

    def fields(self, value: Any) -> dict[str, Any]:
        return {"views": self.views, "uniforms": self.uniforms, "value": value}

    def assignment(self, value: Any) -> Any:
        value = value.analyse_types(self.env)
        if value.type.is_error or not self.views:
            return Nodes.PassStatNode(self.holder.pos)
        item = self.views[0].type.dtype
        if item.is_const:
            Errors.error(self.holder.pos, "Assignment to a const memoryview")
        value = _converted(value, unqualified(item), self.env)
        return SliceAssignment(self.holder.pos, **self.fields(value))


def _converted(value: Any, ctype: Any, env: Any) -> Any:
    """C converts a truth value, where Cython might take a conditional one through Python."""
    is_left_to_c = value.type is PyrexTypes.c_bint_type and (ctype.is_int or ctype.is_float)
    return value if is_left_to_c else value.coerce_to(ctype, env)


# What, besides their operands, two expressions without effects must share to be the same.
_SPELLED_BY = {
    "NameNode": "name",
    "IntNode": "value",
    "AttributeNode": "attribute",
    **dict.fromkeys(("AddNode", "SubNode", "MulNode", "UnaryMinusNode"), "operator"),
    **dict.fromkeys(("IndexNode", "SliceIndexNode", "SliceNode", "TupleNode"), "child_attrs"),
    **dict.fromkeys(("NoneNode", "EllipsisNode"), "is_literal"),
}


def _spelling(node: Any) -> Any:
    """Equal for two views that are sure to be the same; None if that cannot be told."""
    if kind(node) not in _SPELLED_BY:
        return None
    if kind(node) == "SliceIndexNode":
        if not (node.start or node.stop):
            return _spelling(node.base)
        own = repr((node.start is None, node.stop is None))
    elif kind(node) == "IndexNode" and kind(node.index) == "EllipsisNode":
        return _spelling(node.base)
    else:
        own = repr(getattr(node, _SPELLED_BY[kind(node)]))
    parts = tuple(map(_spelling, children(node)))
    return None if None in parts else (kind(node), own, parts)
