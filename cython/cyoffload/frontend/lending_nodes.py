"""The C that borrows Arrays' buffers, and makes them current wherever the host could see them."""

import copy
from collections.abc import Collection, Sequence
from enum import IntEnum
from functools import cache
from typing import Any

from Cython.Compiler import Code, ExprNodes, Nodes

from .. import _runtime
from .tree import kind, without_casts
from .writing import declare, on_every_exit

LENT, LENT_COUNT = "__pyx_offload_lent", "__pyx_offload_lent_count"

_MOST_SHORT_TRIPS = 32

# A module that is never given an Array pays one test of `cyoffload_has_lent` at each place.
_SUPPORT = """
static PyObject* cyoffload_array_type;
static int cyoffload_has_lent;

static void cyoffload_find_array_type(void) {
  PyObject* module;
  if (!cyoffload_runtime || cyoffload_runtime->size <= offsetof(cyoffload_table, lending)) return;
  module = PyImport_ImportModule("cyoffload._runtime");
  if (module) cyoffload_array_type = PyObject_GetAttrString(module, "Array");
  Py_XDECREF(module);
  if (!cyoffload_array_type) PyErr_Clear();
}

static inline void cyoffload_lend(PyObject* object) {
  if ((PyObject*)Py_TYPE(object) != cyoffload_array_type) return;
  cyoffload_has_lent = 1;
  cyoffload_runtime->lending->lend(object);
}

static inline void cyoffload_stop_lending(void) {
  if (cyoffload_has_lent) cyoffload_runtime->lending->lend(0);
}

#define CYOFFLOAD_IS_LENT(slice)                                                         \\
  (unlikely(cyoffload_has_lent) && (slice).memview && (PyObject*)(slice).memview != Py_None && \\
   (slice).memview->view.obj &&                                                          \\
   (PyObject*)Py_TYPE((slice).memview->view.obj) == cyoffload_array_type)
#define CYOFFLOAD_LENT(slice) ((slice).memview->view.internal)
"""


class Need(IntEnum):
    """What host code needs of a lent buffer. Each includes those before it."""

    NOTHING = 0
    READ = 1
    WRITE = 2
    EXPOSE = 3


@cache
def _find_type_at_start() -> Any:
    return Code.UtilityCode(init="cyoffload_import(); cyoffload_find_array_type();")


def _declare(code: Any) -> None:
    declare(code, _runtime.module_prelude(), _SUPPORT)
    code.globalstate.use_utility_code(_find_type_at_start())


def _put_need(code: Any, view: Any, need: Need, pos: Any, element: str = "0, 0") -> None:
    _declare(code)
    lent = f"CYOFFLOAD_LENT({view.cname})"
    call = f"touch({lent}, {element}, {int(need == Need.WRITE)})"
    call = f"cyoffload_runtime->lending->{f'expose({lent})' if need == Need.EXPOSE else call}"
    code.putln(f"if (CYOFFLOAD_IS_LENT({view.cname}) && {call}) {code.error_goto(pos)}")


def put_needs(code: Any, needs: dict[Any, Need], pos: Any) -> None:
    for view, need in needs.items():
        _put_need(code, view, need, pos)


def put_lent(code: Any, views: Collection[Any]) -> None:
    """Declares LENT and LENT_COUNT: the Arrays' buffers that these variables hold."""
    _declare(code)
    code.putln(f"void* {LENT}[{max(len(views), 1)}] = {{0}};")
    code.putln(f"int32_t {LENT_COUNT} = 0;")
    for view in views:
        lent = f"{LENT}[{LENT_COUNT}++] = CYOFFLOAD_LENT({view.cname})"
        code.putln(f"if (CYOFFLOAD_IS_LENT({view.cname})) {lent};")


def borrowing(view_type: Any) -> Any:
    """The same type of view, but an Array that is converted to it lends its buffer."""

    def from_py_call_code(source: str, result: str, pos: Any, code: Any) -> str:
        _declare(code)
        failed = f"(cyoffload_stop_lending(), {view_type.error_condition(result)})"
        convert = view_type.from_py_call_code(source, result, pos, code, error_condition=failed)
        return f"cyoffload_lend({source}); {convert}"

    borrower = copy.copy(view_type)
    borrower.from_py_call_code = from_py_call_code
    return borrower


class WholeView(ExprNodes.NameNode):
    """A view that the host reads whole, or that goes where it cannot be followed."""

    need = Need.EXPOSE

    def generate_result_code(self, code: Any) -> None:
        super().generate_result_code(code)
        _put_need(code, self.entry, self.need, self.pos)


class TouchedElement(ExprNodes.MemoryViewIndexNode):
    """An element that the host reads or writes, which alone is made current."""

    need = Need.WRITE
    view: Any
    is_prepared = False  # Its whole view is current already.

    def buffer_lookup_code(self, code: Any) -> tuple[Any, str]:
        entry, pointer = super().buffer_lookup_code(code)
        if not self.is_prepared:
            _put_need(code, self.view, self.need, self.pos, f"{pointer}, sizeof(*{pointer})")
        return entry, pointer


def bounds_of(loop: Any) -> list[Any]:
    """What a C loop will take its two bounds from."""
    bounds = (loop.bound1, loop.bound2)
    return [
        without_casts(each.arg if kind(each) == "CoerceToTempNode" else each) for each in bounds
    ]


class Prepared(Nodes.StatListNode):
    """A loop whose views are made current beforehand, so that it runs as stock Cython's does."""

    needs: dict[Any, Need]
    elements: Sequence[Any] = ()  # With any, it is written twice: a short run fetches just those.

    def generate_execution_code(self, code: Any) -> None:
        if self.elements:
            _declare(code)
            first, last = bounds_of(self.stats[0])
            for bound in (first, last):
                bound.generate_evaluation_code(code)  # It writes nothing, but spells a literal.
            trips = f"fabs((double){last.result()} - (double){first.result()})"
            is_short = f"{trips} <= {_MOST_SHORT_TRIPS}"
            code.putln(f"if (unlikely(cyoffload_has_lent) && {is_short}) {{")
            self._put_loop(code, is_prepared=False)
            code.put("} else ")
        code.putln("{")
        put_needs(code, self.needs, self.pos)
        self._put_loop(code, is_prepared=True)
        code.putln("}")

    def _put_loop(self, code: Any, is_prepared: bool) -> None:
        for element in self.elements:
            element.is_prepared = is_prepared
        super().generate_execution_code(code)


class Examined(Nodes.StatListNode):
    """The assignment by which a fused function's dispatcher picks an argument to examine."""

    def generate_execution_code(self, code: Any) -> None:
        super().generate_execution_code(code)
        code.putln(f"cyoffload_lend({self.stats[0].lhs.entry.cname});")


class Dispatcher(Nodes.StatListNode):
    """The body of that dispatcher, which reads only the formats and shapes of buffers."""

    def generate_execution_code(self, code: Any) -> None:
        _declare(code)
        with on_every_exit(code, lambda failed: code.putln("cyoffload_stop_lending();")):
            super().generate_execution_code(code)
