"""What the threads of a `with parallel():` block do outside its loops."""

from collections.abc import Iterator
from typing import Any

from Cython.Compiler import ExprNodes, Nodes

from .lowering.usage import ALLOCATORS, RELEASERS, Effects
from .tree import Site, called_name, children, kind, walk, without_casts

_PLAIN_STATEMENTS = (
    "StatListNode",
    "CompilerDirectivesNode",
    "ExprStatNode",
    "PassStatNode",
    "IfStatNode",
    "IfClauseNode",
)
_STATEMENTS_BEFORE = (
    "ForFromStatNode",
    "GILStatNode",
    "GILExitNode",
    "RaiseStatNode",
    "ReturnStatNode",
)


def block_around(site: Site) -> Any:
    blocks = (node for node in site.ancestors if isinstance(node, Nodes.ParallelWithBlockNode))
    return next(blocks, None)


def has_thread_state(block: Any) -> bool:
    """Whether a block's threads could differ outside its loops, as with memory of their own."""
    outside = walk(block.body, lambda node: not isinstance(node, Nodes.ParallelRangeNode))
    return any(kind(node) in ("SimpleCallNode", "ParallelThreadIdNode") for node in outside)


def owns_scratch(site: Site) -> bool:
    """Whether each pointer that the loop uses, and that is given new memory, is a thread's own."""
    block = block_around(site)
    if block is None:
        return False
    inside = {node.pos for node in walk(block.body)}
    pointers = (node.entry for node in walk(site.node.body) if _is_pointer(node))
    return all(
        change.lhs.pos in inside
        for entry in pointers
        for change in entry.cf_assignments
        if _allocates(change.rhs)
    )


def can_start_over(block: Any) -> bool:
    """Whether it only makes and frees memory around one loop.

    Running it without that loop is then what a thread does that gets no iterations.
    """
    statements = list(_in_order(block.body))
    loops = [n for n, node in enumerate(statements) if isinstance(node, Nodes.ParallelRangeNode)]
    if len(loops) != 1 or statements[loops[0]].else_clause:
        return False
    before, after = statements[: loops[0]], statements[loops[0] + 1 :]
    if Effects().in_turn(before).reads & block.assignments.keys():
        return False
    return all(_prepares(node, block) for top in before for node in walk(top)) and all(
        _tidies(node, block) for top in after for node in walk(top)
    )


def _in_order(node: Any) -> Iterator[Any]:
    match kind(node):
        case "StatListNode" | "CompilerDirectivesNode":
            parts = list(children(node))
        case "TryFinallyStatNode":
            parts = [node.body, node.finally_clause]
        case _:
            yield node
            return
    for part in parts:
        yield from _in_order(part)


def _prepares(node: Any, block: Any) -> bool:
    if kind(node) == "SingleAssignmentNode":
        if kind(node.lhs) == "IndexNode":
            return _is_own_memory(node.lhs.base, block)
        return node.lhs.is_name and node.lhs.entry in block.assignments
    if called_name(node) == "memset":
        return _is_own_memory(node.args[0], block)
    if called_name(node) in (*ALLOCATORS, "abort"):
        return True
    return kind(node) in _STATEMENTS_BEFORE or _tidies(node, block)


def _tidies(node: Any, block: Any) -> bool:
    if isinstance(node, ExprNodes.CallNode):
        # An exception may be made, to be raised before the loop.
        frees = called_name(node) in RELEASERS and _is_own_memory(node.args[0], block)
        return frees or (node.function.is_name and node.function.name == "MemoryError")
    return isinstance(node, ExprNodes.ExprNode) or kind(node) in _PLAIN_STATEMENTS


def _is_own_memory(node: Any, block: Any) -> bool:
    node = without_casts(node)
    if not _is_pointer(node) or node.entry not in block.assignments:
        return False
    inside = {part.pos for part in walk(block.body)}
    return all(
        _allocates(change.rhs) if change.lhs.pos in inside else kind(change.rhs) == "NullNode"
        for change in node.entry.cf_assignments
        if not change.is_deletion
    )


def _is_pointer(node: Any) -> bool:
    return bool(node.is_name and node.entry and node.entry.type.is_ptr)


def _allocates(value: Any) -> bool:
    return called_name(without_casts(value)) in ALLOCATORS
