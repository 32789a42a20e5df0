"""Names, members, pointers, conversions, and expressions that do not evaluate every operand."""

import re
from typing import Any

from ...refusal import Unsupported, unsupported_node, unsupported_type
from ...tree import condition_of, function_name, plain_name
from .. import c_types
from ..builder import Block
from ..frame import Frame, check, control, expression, location
from ..ir import FALSE, Scalar, cast, constant, select
from ..places import Fixed, Place
from ..values import Function, Object, Pointer, Table, Value, View, object_of
from . import views
from .arithmetic import compare
from .complex_numbers import from_parts

_NONE = Object(("Py_None",), "None")


@location("NameNode")
def _name(frame: Frame, node: Any) -> Place:
    if node.entry.is_cfunction:
        return Fixed(Pointer.to(Function(function_name(node.entry), plain_name(node.entry.name))))
    return frame.variable(node.entry)


@check("NameNode")
def _check_bound(frame: Frame, node: Any) -> None:
    is_checked = node.type.is_memoryviewslice and getattr(node, "initialized_check", False)
    if is_checked and (node.cf_maybe_null or node.cf_is_null) and not node.allow_null:
        message = f"local variable '{node.name}' referenced before assignment"
        frame.fail_if(frame.result(node).is_unset(), node, "UnboundLocalError", message)


@location("AttributeNode")
def _attribute(frame: Frame, node: Any) -> Place:
    owner = c_types.bare(node.obj.type)
    if node.is_py_attr or owner.is_cpp_class:
        raise unsupported_type(owner if owner.is_cpp_class else node.type)
    if owner.is_memoryviewslice:
        return Fixed(views.attribute(frame.result(node.obj), node.attribute))
    if owner.is_pyobject:
        return frame.outside.attribute(object_of(frame.result(node.obj)), node)
    if owner.is_ptr or owner.is_array:
        if c_types.bare(owner.base_type).is_cpp_class:
            raise unsupported_type(owner.base_type)
        return frame.storage.element(frame.result(node.obj), owner.base_type).member(node.attribute)
    return frame.place(node.obj).member(node.attribute)


@check("AttributeNode")
def _check_initialised(frame: Frame, node: Any) -> None:
    if node.type.is_memoryviewslice and node.initialized_check:
        unset = frame.result(node).is_unset()
        frame.fail_if(unset, node, "AttributeError", "Memoryview is not initialized")


@location("IndexNode")
def _index(frame: Frame, node: Any) -> Place:
    base = c_types.bare(node.base.type)
    if base.is_ctuple:
        return frame.place(node.base).member(f"f{node.index.constant_result % base.size}")
    if not (base.is_ptr or base.is_array):
        raise unsupported_type(base)
    pointer, at = frame.result(node.base), frame.result(node.index)
    if isinstance(pointer, Table):
        return Fixed(pointer.item(at))
    return frame.storage.element(pointer, base.base_type, at)


@location("DereferenceNode")
def _dereference(frame: Frame, node: Any) -> Place:
    return frame.storage.element(frame.result(node.operand), node.type)


@location("ResultRefNode")
def _reference(frame: Frame, node: Any) -> Place:
    return frame.variables[node]


@location("TempRefNode")
def _temporary(frame: Frame, node: Any) -> Place:
    return frame.variables[node.handle]


@expression("AmpersandNode")
def _address(frame: Frame, node: Any) -> Value:
    if node.operand.type.is_cfunction:
        return frame.result(node.operand)
    return frame.place(node.operand).pointer()


@expression("NullNode")
def _null(frame: Frame, node: Any) -> Value:
    return Pointer.to(None)


@expression("NoneNode")
def _none(frame: Frame, node: Any) -> Value:
    return _NONE


@expression("ParallelThreadIdNode", "HasGilNode", "HasNoGilNode")
def _zero(frame: Frame, node: Any) -> Value:
    return constant("i32", 0)


@expression("SizeofTypeNode", "SizeofVarNode")
def _size(frame: Frame, node: Any) -> Value:
    ctype = getattr(node, "arg_type", None) or node.operand.type
    return cast("u64", frame.host.size_of(ctype))


@expression("CloneNode", "CMethodSelfCloneNode", "ProxyNode", "CoerceToTempNode", "NoneCheckNode")
def _same(frame: Frame, node: Any) -> Value:
    return frame.result(node.arg)


@check("NoneCheckNode")
def _check_not_none(frame: Frame, node: Any) -> None:
    message = node.exception_message
    if node.exception_format_args:
        message = re.sub(r"%[.\d]*s", "%s", message) % node.exception_format_args
    exception = node.exception_type_cname.removeprefix("PyExc_")
    frame.fail_if(compare(frame, "is", frame.result(node.arg), _NONE), node, exception, message)


@expression("TypecastNode", "CastNode")
def _cast(frame: Frame, node: Any) -> Value:
    value = frame.result(getattr(node, "operand", None) or node.arg)
    if node.type.is_complex:
        return from_parts(frame, node.type, value)
    if node.type.is_void:
        return None
    if isinstance(value, Object) != bool(node.type.is_pyobject) and not isinstance(value, View):
        raise Unsupported("casts between a pointer and a Python object")
    return frame.storage.convert(value, node.type)


@expression("CoerceToBooleanNode")
def _truth(frame: Frame, node: Any) -> Value:
    if node.arg.type.is_pyobject:
        raise unsupported_type(node.arg.type)
    return frame.truth(frame.result(node.arg))


@expression("TupleNode")
def _ctuple(frame: Frame, node: Any) -> Value:
    if not node.type.is_ctuple or node.mult_factor:
        raise unsupported_node(node)
    return {f"f{number}": frame.result(item) for number, item in enumerate(node.args)}


@control("DictNode")
def _struct(frame: Frame, node: Any) -> Value:
    if not node.type.is_struct:
        raise unsupported_node(node)
    members = c_types.members(node.type)
    items = {str(item.key.value): item.value for item in node.key_value_pairs}
    return {name: frame.keep(frame.value(items[name]), members[name][1]) for name in items}


@control("ListNode", "CArrayNode")
def _list(frame: Frame, node: Any) -> Value:
    ctype = c_types.bare(node.type)
    if not (ctype.is_array or ctype.is_struct) or node.mult_factor:
        raise unsupported_node(node)
    result = frame.storage.cell("items", ctype)
    for number, item in enumerate(node.args):
        if ctype.is_struct:
            place = result.member(list(c_types.members(ctype))[number])
        else:
            place = frame.storage.element(result.read(), ctype.base_type, constant("i64", number))
        place.write(frame.value(item))
    return result.read()


def bind(frame: Frame, node: Any) -> None:
    """Evaluates the temporary of a `let`."""
    source = node.temp_expression
    frame.variables[node.lazy_temp] = Fixed(frame.keep(frame.value(source), source.type))


@control("EvalWithTempExprNode")
def _let(frame: Frame, node: Any) -> Value:
    bind(frame, node)
    return frame.keep(frame.value(node.subexpression), node.type)


@control("AssignmentExpressionNode")
def _walrus(frame: Frame, node: Any) -> Value:
    if node.rhs is not None:
        frame.evaluate(node.rhs)
    frame.run(node.assignment)
    return frame.result(node.rhs or node.assignment.rhs)


@control("TempResultFromStatNode")
def _result_of_statement(frame: Frame, node: Any) -> Value:
    frame.variables[node.result_ref] = frame.storage.cell("result", node.type)
    frame.run(node.body)
    return frame.variables[node.result_ref].read()


def _either(frame: Frame, condition: Scalar, sides: list[tuple[Block, Value]], ctype: Any) -> Value:
    """The value of the first side if the condition holds, else of the second."""
    builder = frame.builder
    if all(block.harmless and isinstance(value, Scalar) for block, value in sides):
        for block, _ in sides:
            builder.splice(block)
        a, b = (value for _, value in sides)
        type = a.type if a.type == b.type else frame.host.scalar_type(ctype)
        return builder.keep(select(condition, cast(type, a), cast(type, b)))
    result = frame.storage.cell("chosen", ctype)
    for block, value in sides:
        with builder.aside(block):
            result.write(value)
    builder.place_branches(condition, sides[0][0], sides[1][0])
    return result.read()


@control("CondExprNode")
def _conditional(frame: Frame, node: Any) -> Value:
    condition = frame.truth(frame.value(condition_of(node)))
    if condition.value is not None:
        return frame.keep(
            frame.value(node.true_val if condition.value else node.false_val), node.type
        )
    sides = []
    for side in (node.true_val, node.false_val):
        with frame.builder.aside() as block:
            sides.append((block, frame.keep(frame.value(side), node.type)))
    ctype = c_types.bare(node.type)
    if ctype.is_array:
        ctype = ctype.element_ptr_type()
    return _either(frame, condition, sides, ctype)


@control("BoolBinopNode")
def _logical(frame: Frame, node: Any) -> Value:
    return _truth_and_value(frame, node, node.type)[1]


def _truth_and_value(frame: Frame, node: Any, ctype: Any) -> tuple[Scalar, Value]:
    """`and` and `or` test an operand before they convert it."""
    if not hasattr(node, "operator"):
        truth = frame.builder.keep(frame.truth(frame.value(node.arg)))
        return truth, frame.keep(frame.value(node.value), ctype)
    truth, value = _truth_and_value(frame, node.operand1, ctype)
    goes_on = truth if node.operator == "and" else ~truth
    if goes_on.value == 0:
        return truth, value
    with frame.builder.aside() as block:
        next_truth, next_value = _truth_and_value(frame, node.operand2, ctype)
    if block.harmless and isinstance(value, Scalar):
        both = truth & next_truth if node.operator == "and" else truth | next_truth
        if value.type == next_value.type == "bool":
            frame.builder.splice(block)
            both = frame.builder.keep(both)
            return both, both
    else:
        both = frame.builder.copy("truth", truth)
        with frame.builder.aside(block):
            frame.builder.set(both, next_truth)
        if isinstance(value, Scalar) and value.type == next_value.type == "bool":
            frame.builder.place_branches(goes_on, block, Block())
            return both, both
    return both, _either(frame, goes_on, [(block, next_value), (Block(), value)], ctype)


@control("PrimaryCmpNode")
def _comparison(frame: Frame, node: Any) -> Value:
    if node.type.is_pyobject or node.special_bool_cmp_function:
        raise Unsupported("compares Python objects", "Use C types in the loop.")
    frame.evaluate(node.operand1)
    return _chain(frame, node, node.operand1)


def _chain(frame: Frame, link: Any, left: Any) -> Scalar:
    frame.evaluate(link.operand2)
    holds = compare(frame, link.operator, frame.result(left), frame.result(link.operand2))
    if link.cascade is None:
        return holds
    holds = frame.builder.keep(holds)
    with frame.builder.aside() as block:
        if link.coerced_operand2 is not None:
            frame.evaluate(link.coerced_operand2)
        rest = frame.builder.keep(
            _chain(frame, link.cascade, link.coerced_operand2 or link.operand2)
        )
    if block.harmless:
        frame.builder.splice(block)
        return holds & rest
    result = frame.builder.copy("holds", FALSE)
    with frame.builder.aside(block):
        frame.builder.set(result, rest)
    frame.builder.place_branches(holds, block, Block())
    return result
