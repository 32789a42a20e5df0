"""Calls. A helper whose source is visible is inlined."""

from typing import Any

from ...refusal import Unsupported, unsupported_type
from ...tree import Site, function_name, kind
from .. import c_types
from ..frame import Frame, HelperFrame, expression, statement
from ..places import Fixed
from ..values import Function, Pointer, Value, for_each_choice
from .library import call_library


@expression("PythonCapiFunctionNode")
def _internal_function(frame: Frame, node: Any) -> Value:
    return Pointer.to(Function(node.cname, node.name or node.cname))


@expression("SimpleCallNode", "PythonCapiCallNode")
def _call(frame: Frame, node: Any) -> Value:
    if node.function.type.is_pyobject:
        raise Unsupported("calls a Python function", "Call a cdef function instead.")
    targets = _callee(frame, node.function).targets()
    if len(targets) == 1:
        return _call_function(frame, node, targets[0][1])
    result = None if node.type.is_void else frame.storage.cell("result", node.type)

    def call_one(callee: Function) -> None:
        value = _call_function(frame, node, callee)
        if result is not None:
            result.write(value)

    for_each_choice(frame.builder, targets, call_one)
    return result and result.read()


def _callee(frame: Frame, node: Any) -> Pointer:
    entry = getattr(node, "entry", None)
    if not (node.is_attribute and entry and entry.is_cfunction):
        pointer: Pointer = frame.result(node)
        return pointer
    owner = c_types.bare(node.obj.type)
    if owner.is_complex:
        return Pointer.to(Function(entry.cname, entry.name))
    if not owner.is_extension_type:
        raise unsupported_type(owner.base_type if owner.is_ptr else owner)
    name = entry.final_func_cname or _implementation(frame, owner, node)
    return Pointer.to(Function(name, entry.name))


def _implementation(frame: Frame, owner: Any, node: Any) -> str:
    """The method of the declared class. A launch checks that no subclass has replaced it."""
    entry, declaring = node.entry, owner
    while not entry.func_cname and declaring.base_type:
        declaring = declaring.base_type
        entry = declaring.scope.lookup_here(node.attribute) or entry
    name = function_name(entry)
    if name in frame.module.functions:
        instance = frame.result(node.obj)
        frame.outside.assume_present(instance)
        member = node.entry.cname if node.type.from_fused else node.member
        frame.host.assume(
            f"(void*)((struct {owner.vtabstruct_cname}*)(({owner.empty_declaration_code()})",
            *instance.text,
            f")->{owner.vtabslot_cname})->{member} == (void*){name}",
        )
    return name


def _call_function(frame: Frame, node: Any, callee: Function) -> Value:
    if (site := frame.module.functions.get(callee.cname)) is None:
        return call_library(frame, node, callee)
    if any(getattr(caller, "function", None) is site.node for caller in frame.callers()):
        raise Unsupported(f"calls {callee.name}(), which is recursive", "Rewrite it as a loop.")
    if site.node.entry.type.with_gil:
        raise Unsupported(f"calls {callee.name}(), which takes the GIL")
    arguments = [frame.result(argument) for argument in node.args]
    with frame.storage.scope():
        return _inline(HelperFrame(frame, node, site.node, site.directives), site, arguments)


def _inline(frame: HelperFrame, site: Site, arguments: list[Value]) -> Value:
    function = site.node
    arguments += [frame.value(omitted.default) for omitted in function.args[len(arguments) :]]
    for parameter, value in zip(function.args, arguments, strict=True):
        entry = function.local_scope.lookup(parameter.name)
        if entry.type.is_reference:
            raise Unsupported(f"passes {entry.name} by reference", "Pass a pointer instead.")
        # A parameter that never changes is its argument, so that constants stay constants.
        if len(entry.cf_assignments) <= 1 and not c_types.is_record(entry.type):
            frame.variables[entry] = Fixed(frame.keep(value, entry.type))
        else:
            frame.variable(entry).write(frame.storage.convert(value, entry.type))
    for entry in function.local_scope.var_entries:
        if _holds_memory(entry.type) and entry.used:
            frame.variable(entry)
    if (only := _sole_result(function.body)) is not None and function.return_type.is_ptr:
        with frame.builder.labelled() as frame.end:
            return frame.keep(frame.value(only), function.return_type)
    if not function.return_type.is_void:
        frame.returned = frame.storage.cell(function.entry.name, function.return_type)
        frame.return_zero()
    with frame.builder.labelled() as frame.end:
        frame.run(function.body)
    return frame.returned and frame.returned.read()


def _holds_memory(ctype: Any) -> bool:
    """Such variables are made at the helper's start, where their `allocate` always runs."""
    return bool(ctype.is_array or ctype.is_struct_or_union)


def _sole_result(body: Any) -> Any:
    """The expression of a helper that only returns it, such as NumPy's `shape` property."""
    while kind(body) == "StatListNode" and len(body.stats) == 1:
        body = body.stats[0]
    is_call = kind(body) == "ReturnStatNode" and kind(body.value) == "SimpleCallNode"
    entry = getattr(body.value.function, "entry", None) if is_call else None
    return body.value if entry and entry.visibility == "extern" else None


@statement("ReturnStatNode")
def _return(frame: Frame, node: Any) -> None:
    if not isinstance(frame, HelperFrame):
        frame.builder.emit("leave")
        return
    if node.value is not None and frame.returned is not None:
        frame.returned.write(frame.keep(frame.value(node.value), frame.function.return_type))
    frame.builder.exit(frame.end)
