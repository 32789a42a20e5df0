"""Blind host code touches no array's elements, frees nothing and runs no unknown code."""

import re
from typing import Any

from .lowering import c_types
from .lowering.rules.library import is_libm
from .regions import Region
from .tree import (
    COMPARISONS,
    LOOP_OPTIONS,
    Module,
    called_name,
    children,
    is_assigned_in,
    is_local,
    kind,
    walk,
)

_OPERATIONS = re.compile(
    r"(Int|Float|Bool|Char|Imag|Null|Add|Sub|Mul|Div|Mod|Pow|IntBinop|BitwiseOr|UnaryMinus"
    r"|UnaryPlus|Tilde|Not|BoolBinop|BoolBinopResult|CondExpr|Typecast|CoerceToTemp|CoerceToBoolean"
    r"|CoerceToComplex|Proxy|Clone|ResultRef|EvalWithTempExpr)Node"
)
_ABSOLUTE = re.compile(r"l{0,2}abs|__Pyx_abs_\w+")


class Blindness:
    def __init__(self, module: Module) -> None:
        self.module = module

    def of_value(self, node: Any) -> bool:
        """Whether a C scalar can be worked out blindly. A missing one can."""
        if node is None:
            return True
        if kind(node) in ("PrimaryCmpNode", "CascadedCmpNode"):
            return node.operator in COMPARISONS and all(map(self.of_value, children(node)))
        if not _is_scalar(node.type):
            return False
        match kind(node):
            case "NameNode" | "AttributeNode":
                return self.of_variable(node)
            case "IndexNode":
                return self._is_geometry(node.base) and self.of_value(node.index)
            case "SimpleCallNode" | "PythonCapiCallNode":
                return self._is_pure_call(node)
        return bool(_OPERATIONS.fullmatch(kind(node))) and all(map(self.of_value, children(node)))

    def of_target(self, node: Any) -> bool:
        return _is_scalar(node.type) and self.of_variable(node)

    def of_variable(self, node: Any) -> bool:
        """Whether it is a C variable or attribute that lies in no array."""
        match kind(node):
            case "NameNode":
                return self._is_sheltered(node.entry)
            case "NoneCheckNode":
                return self.of_variable(node.arg)
            case "AttributeNode" if not node.is_py_attr:
                owner = node.obj.type
                is_whole = owner.is_extension_type or c_types.is_record(owner)
                is_taken = node.entry in self.module.address_takers
                return is_whole and not is_taken and self.of_variable(node.obj)
        return False

    def of_launch(self, region: Region) -> bool:
        """Whether the module can ask for a launch blindly. The runtime answers for the rest."""
        loop, lowered = region.site.node, region.lowered
        if lowered is None or "opencl" not in region.built["devices"] or lowered.distinctions:
            return False
        if region.block or loop.else_clause:
            return False
        scalars = (slot.value for slot in lowered.slots.values() if slot.type != "address")
        entries = {part for text in scalars for part in text if not isinstance(part, str)}
        inside = frozenset(walk(loop.body))
        options = (getattr(loop, option, None) for option in (*LOOP_OPTIONS, "bound1", "bound2"))
        return all(map(self.of_value, options)) and all(
            self._is_sheltered(entry, inside) for entry in {loop.target.entry, *entries}
        )

    def of_argument(self, node: Any) -> bool:
        return self._view_path(node) is not None or self.of_value(node)

    def of_statement(self, node: Any) -> bool:
        """For one that holds no others."""
        match kind(node):
            case "SingleAssignmentNode":
                return self.of_target(node.lhs) and self.of_value(node.rhs)
            case "CascadedAssignmentNode":
                return all(map(self.of_target, node.lhs_list)) and self.of_value(node.rhs)
            case "ParallelAssignmentNode":
                return self._swap_views([p for p in node.stats if not self.of_statement(p)])
            case "ReturnStatNode":
                return _is_c_result(node.return_type) and self.of_value(node.value)
        return kind(node) in ("BreakStatNode", "ContinueStatNode", "PassStatNode")

    def _swap_views(self, assignments: list[Any]) -> bool:
        """Whether, made at once, they only deal the same views out anew."""
        if any(kind(part) != "SingleAssignmentNode" for part in assignments):
            return False
        targets = [self._view_path(part.lhs) for part in assignments]
        sources = {self._view_path(part.rhs) for part in assignments}
        # Two names may be for one object, so the attributes must all have the same owner.
        owners = {path[:-1] for path in targets if path} - {()}
        is_permutation = sources == set(targets) and len(sources) == len(targets)
        return is_permutation and None not in sources and len(owners) <= 1

    def copied_view(self, node: Any) -> tuple[Any, Any] | None:
        """For `a = b` between local views, their entries. It is blind unless it frees a buffer."""
        paths = [self._view_path(side) or () for side in (node.lhs, node.rhs)]
        if all(len(path) == 1 and is_local(path[0]) for path in paths):
            return paths[0][0], paths[1][0]
        return None

    def _view_path(self, node: Any) -> tuple[Any, ...] | None:
        if kind(node) == "CoerceToTempNode":
            node = node.arg
        if not (node.type.is_memoryviewslice and self.of_variable(node)):
            return None
        return tuple(part.entry for part in walk(node) if part.is_name or part.is_attribute)[::-1]

    def _is_sheltered(self, entry: Any, harmless: frozenset[Any] = frozenset()) -> bool:
        if entry.is_pyglobal or entry.is_builtin or entry.type.is_reference:
            return False
        is_constant = entry.is_const or entry.type.is_const or c_types.macro_type(entry.cname)
        if entry.visibility == "extern" and not is_constant:
            return False
        return harmless.issuperset(self.module.address_takers.get(entry, ()))

    def _is_geometry(self, node: Any) -> bool:
        is_field = kind(node) == "AttributeNode" and node.attribute in ("shape", "strides")
        return is_field and self._view_path(node.obj) is not None

    def _is_pure_call(self, node: Any) -> bool:
        is_internal = kind(node) == "PythonCapiCallNode"
        name = node.function.cname if is_internal else called_name(node) or ""
        if name == "__Pyx_MemoryView_Len":
            return self._view_path(node.args[0]) is not None
        return bool(is_libm(name) or _ABSOLUTE.fullmatch(name)) and all(
            argument.type.is_numeric and self.of_value(argument) for argument in node.args
        )


def counts_in_python(loop: Any) -> bool:
    """Whether `for name in range(...)` only makes and frees integers once it has begun."""
    call: Any = getattr(loop.iterator, "sequence", None)
    target = loop.target
    if kind(call) not in ("SimpleCallNode", "PyMethodCallNode") or not call.function.is_name:
        return False
    entry = call.function.entry
    is_range = entry.name == "range" and (entry.is_builtin or entry.scope.is_builtin_scope)
    if not (is_range and target.is_name and target.type.is_pyobject and is_local(target.entry)):
        return False
    return not is_assigned_in(loop.body, target.entry)


def has_plain_frame(function: Any) -> bool:
    """Whether no array ends with a call of it, and entering and leaving it are blind."""
    ctype = function.entry.type
    if function.overridable or ctype.optional_arg_count or not _is_c_result(ctype.return_type):
        return False
    types = (entry.type for entry in function.local_scope.entries.values() if is_local(entry))
    return all(_is_scalar(each) or each.is_memoryviewslice for each in types)


def _is_c_result(ctype: Any) -> bool:
    return ctype.is_void or _is_scalar(ctype)


def _is_scalar(ctype: Any) -> bool:
    return bool(ctype.is_numeric or ctype.is_enum or ctype.is_ptr)
