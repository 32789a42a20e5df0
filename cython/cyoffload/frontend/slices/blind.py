"""Which slice statements may be in a scope, where their arrays stay on a device."""

from typing import Any

from ..blind import Blindness
from ..tree import Module, kind, walk
from .copies import Copy
from .sweeps import FoundSweep


def blind_statements(module: Module, found: list[Copy | FoundSweep]) -> dict[Any, list[Any]]:
    """For each statement that is blind but for its launches, the nodes that make those."""
    blind = _SliceBlindness(module, found)
    statements = {}
    for each in found:
        node = each.site.node
        statement = node if kind(node) == "SliceAssignment" else each.site.ancestors[-1]
        if blind.of_slice_statement(statement):
            statements[statement] = [part for part in walk(statement) if part in blind.launches]
    return statements


class _SliceBlindness(Blindness):
    def __init__(self, module: Module, found: list[Copy | FoundSweep]) -> None:
        super().__init__(module)
        self.launches = {each.site.node for each in found if each.may_stay}

    def of_slice_statement(self, node: Any) -> bool:
        if kind(node) != "SingleAssignmentNode":
            return node in self.launches and self._of_sweep(node)
        if node.lhs in self.launches:
            return self._of_view(node.lhs.dst) and self._of_operand(node.rhs)
        return self.of_statement(node)

    def of_value(self, node: Any) -> bool:
        if kind(node) == "SliceReduction":
            return node in self.launches and self._of_sweep(node)
        return super().of_value(node)

    def _of_sweep(self, sweep: Any) -> bool:
        return all(map(self._of_operand, (*sweep.views, *sweep.uniforms)))

    def _of_operand(self, node: Any) -> bool:
        return self._of_view(node) if node.type.is_memoryviewslice else self.of_value(node)

    def _of_view(self, node: Any) -> bool:
        """A slice of a variable frees nothing as it ends, since the variable holds the buffer."""
        match kind(node):
            case "MemoryViewSliceNode":
                bounds = (part for part in node.indices if not part.is_none)
                return self._of_view(node.base) and all(map(self.of_value, bounds))
            case "AttributeNode" if node.is_memslice_transpose:
                return self._of_view(node.obj)
            case "CoerceToTempNode" | "NoneCheckNode":
                return self._of_view(node.arg)
        return self.of_variable(node)
