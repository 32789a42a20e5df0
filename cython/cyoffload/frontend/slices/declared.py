"""The types of expressions that Cython has yet to analyse, from declarations alone.

Cython's own `infer_type` is unreliable for slices, and changes the nodes that it looks at.
"""

from typing import Any, NamedTuple

from ..lowering import c_types
from ..tree import COMPARISONS, COPY_METHODS, condition_of, kind


class ViewType(NamedTuple):
    item: Any
    rank: int

    def same_items(self, other: "ViewType") -> bool:
        return bool(self.item.same_as(other.item))


def view_type(node: Any, env: Any) -> ViewType | None:
    """None unless the expression is a memoryview, or a slice of one."""
    match kind(node):
        case "SliceIndexNode":
            return view_type(node.base, env)
        case "IndexNode" if whole := view_type(node.base, env):
            rank = whole.rank + sum(map(_axes_added, indexes_of(node)))
            return ViewType(whole.item, rank) if rank > 0 else None
        case "AttributeNode" if node.attribute == "T" and (whole := view_type(node.obj, env)):
            return whole
        case "SimpleCallNode" if node.function.is_attribute and (
            whole := view_type(node.function.obj, env)
        ):
            return whole if node.function.attribute in COPY_METHODS else None
        case "CondExprNode" if not has_view(condition_of(node), env):
            a, b = view_type(node.true_val, env), view_type(node.false_val, env)
            return a if a and b and a.rank == b.rank and a.same_items(b) else None
    ctype = _declared_type(node, env)
    if ctype is None or not ctype.is_memoryviewslice:
        return None
    return ViewType(c_types.bare(ctype.dtype), ctype.ndim)


def indexes_of(subscript: Any) -> list[Any]:
    return list(subscript.index.args) if kind(subscript.index) == "TupleNode" else [subscript.index]


def _axes_added(index: Any) -> int:
    return {"NoneNode": 1, "SliceNode": 0, "EllipsisNode": 0}.get(kind(index), -1)


def entry_of(node: Any, env: Any) -> Any:
    """What a name, or a member of a cimported module, a class or a struct, was declared as."""
    if node.is_name:
        return node.entry or env.lookup(node.name)
    if kind(node) != "AttributeNode":
        return None
    scope = node.obj.analyse_as_module(env)
    if scope is None and (owner := _declared_type(node.obj, env)) is not None:
        scope = getattr(owner.base_type if owner.is_ptr else owner, "scope", None)
    return scope and scope.lookup_here(node.attribute)


def _declared_type(node: Any, env: Any) -> Any:
    match kind(node):
        case "NameNode" | "AttributeNode" if (entry := entry_of(node, env)) and entry.type:
            return c_types.bare(entry.type)
        case "TypecastNode":
            return c_types.bare(node.infer_type(env))
        case "SimpleCallNode" if function := _function_type(node.function, env):
            return c_types.bare(function.return_type)
        case "IndexNode" if base := _declared_type(node.base, env):
            if base.is_cfunction:
                return base
            return c_types.bare(base.base_type) if base.is_ptr or base.is_array else None
    return None


def _function_type(node: Any, env: Any) -> Any:
    ctype = _declared_type(node, env)
    if ctype is not None and ctype.is_ptr:
        ctype = c_types.bare(ctype.base_type)
    return ctype if ctype is not None and ctype.is_cfunction else None


def _number_arguments(call: Any, env: Any) -> list[Any]:
    """The arguments for which a C function takes one number."""
    entry = entry_of(call.function, env)
    if entry and entry.scope and entry.scope.is_builtin_scope:
        return list(call.args) if entry.name == "abs" else []
    if (function := _function_type(call.function, env)) is None:
        return []
    has_self = entry and entry.is_cmethod and not function.is_static_method
    formals = (formal.type for formal in function.args[1 if has_self else 0 :])
    return [arg for arg, formal in zip(call.args, formals, strict=False) if _is_number(formal)]


def _is_number(ctype: Any) -> bool:
    ctype = c_types.bare(ctype)
    return all(each.is_numeric for each in getattr(ctype, "types", [ctype]))


_UNARY = ("UnaryMinusNode", "UnaryPlusNode", "TildeNode", "NotNode")
_BINARY = (
    *("AddNode", "SubNode", "MulNode", "DivNode", "ModNode", "PowNode"),
    *("IntBinopNode", "BitwiseOrNode", "BoolBinopNode"),
)


def elementwise_operands(node: Any, env: Any) -> list[Any]:
    """The operands of `node` that stand for each of their elements in turn, if they are views."""
    match kind(node):
        case name if name in _UNARY:
            return [node.operand]
        case name if name in _BINARY:
            return [node.operand1, node.operand2]
        case "PrimaryCmpNode" if node.operator in COMPARISONS:
            return [node.operand1, node.operand2, *filter(None, [node.cascade])]
        case "CascadedCmpNode":
            return [node.operand2, *filter(None, [node.cascade])]
        case "CondExprNode":
            return [condition_of(node), node.true_val, node.false_val]
        case "EvalWithTempExprNode":  # What the built-in `min` and `max` have become.
            return [node.temp_expression, node.subexpression]
        case "TypecastNode" if node.infer_type(env).is_numeric:
            return [node.operand]
        case "AttributeNode" if node.attribute in ("real", "imag"):
            return [node.obj]
        case "SimpleCallNode":
            return _number_arguments(node, env)
    return []


def has_view(node: Any, env: Any) -> bool:
    """Whether the expression has a value for each element of some view."""
    return bool(view_type(node, env)) or any(
        has_view(operand, env) for operand in elementwise_operands(node, env)
    )
