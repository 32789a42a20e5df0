# Ufuncs and reductions: what NumPy would give, and whether a device can compute it.

from libc.stdint cimport uint64_t

cdef dict LOOPS = {}  # By a ufunc's name and its arguments' dtypes, or Python's types.
cdef dict REDUCED_TYPES = {}


@cython.final
@cython.internal
cdef class Loop:
    """The types that NumPy computes a ufunc in."""

    cdef string name
    cdef object function
    cdef vector[Element] inputs
    cdef object dtype  # Of the result.
    cdef DType result
    cdef bint on_devices


cdef Loop find_loop(tuple key):
    """None unless all the types are numbers, and NumPy takes them."""
    dtypes = through_numpy().loop_types(key[0], key[1:-1], key[-1])
    if dtypes is None:
        return None
    cdef Loop loop = Loop.__new__(Loop)
    loop.name = encoded(key[0])
    loop.function = through_numpy().where if key[0] == "where" else getattr(numpy(), key[0])
    loop.dtype = dtypes[-1]
    loop.result = type_of(loop.dtype)
    for dtype in dtypes[:-1]:
        loop.inputs.push_back(type_of(dtype).element)
    if through_numpy().are_elements(key[1:] + dtypes):
        loop.on_devices = <bint>find_ufunc(loop.name, loop.inputs[0])
    return loop


cdef bint encode_scalar(value, Term* term) except -1:
    """As the term's element. False if it is out of range, for NumPy to deal with."""
    cdef int element = <int>term.element
    cdef double complex number
    if term.element == Element.Bool:
        term.real.i = <bint>value
    elif element >= <int>Element.F32:
        number = value
        term.real.f, term.imag.f = number.real, number.imag
    elif element >= <int>Element.U8:
        if not 0 <= value < <object>1 << (8 << (element - <int>Element.U8)):
            return False
        term.real.i = <uint64_t>value
    else:
        limit = <object>1 << ((8 << (element - <int>Element.I8)) - 1)
        if not -limit <= value < limit:
            return False
        term.real.i = value
    return True


cdef bint apply_on_device(
    Member* member, const string& name, Array output, const vector[Term]& terms
) except -1:
    cdef bint done
    with nogil:
        done = member != NULL and apply_on(recipes[0], member[0], name, output.view, terms)
    return done


cdef vector[ViewPointer] views_among(operands) except *:
    cdef vector[ViewPointer] views
    views.reserve(4)
    for operand in operands:
        if type(operand) is Array:
            views.push_back(&(<Array>operand).view)
    return views


cdef Member* place_of(const vector[ViewPointer]& views) except? NULL:
    cdef Member* member
    with nogil:
        member = place(runtime(), views)
    return member


cdef object on_host(name, const vector[ViewPointer]& views, function, tuple arguments):
    """Calls the function, and lists that as a launch."""
    cdef HostRun* run = new HostRun(runtime(), encoded(name), views)
    try:
        result = function(*arguments)
        run.finish()
    finally:
        del run
    return result


cdef object from_numpy(result):
    if type(result) is tuple:
        return tuple([from_numpy(each) for each in result])
    if type(result) is not numpy().ndarray or result.dtype.hasobject:
        return result
    return copy_of_host_data(result)


cdef object finished(Array result):
    """NumPy gives a scalar in place of a new array without axes."""
    return first_item(result) if result.view.layout.rank() == 0 else result


cdef object elementwise(str name, tuple inputs, Array output=None):
    """Calls one of NumPy's ufuncs with one result, or `where`."""
    cdef vector[ViewPointer] views = views_among((output, *inputs))
    cdef Member* member = place_of(views)
    cdef vector[Term] terms = vector[Term](len(inputs))
    cdef list operands = list(inputs), key = [name]
    for k, operand in enumerate(inputs):
        kind = type(operand)
        if not (kind is Array or kind is float or kind is int or kind is complex):
            operand, kind = through_numpy().as_operand(operand)
            if member != NULL and kind is None and through_numpy().is_plain_array(operand):
                operand = copy_of_host_data(operand)
            operands[k] = operand
        if type(operand) is Array:
            terms[k].view = &(<Array>operand).view
            kind = (<Array>operand).dtype
        key.append(kind)
    key.append(None if output is None else output.dtype)
    cdef Loop loop = cached_loop(tuple(key))
    if loop is None:
        return from_host(name, views, getattr(numpy(), name), inputs, output)

    cdef Array result = output
    cdef Layout layout
    if output is None:
        layout = result_layout(terms, loop.result.itemsize)
        result = new_array(layout, loop.dtype, loop.result)
    result.require_writable()
    if not (member != NULL and loop.on_devices and encode_inputs(loop, operands, terms)):
        on_host(name, views, _compute, (loop, inputs, result))
    elif not apply_on_device(member, loop.name, result, terms):
        _compute(loop, inputs, result)  # The launch has been listed.
    return result if output is not None else finished(result)


def _compute(Loop loop not None, tuple inputs, Array result not None):
    arguments = [
        host_view(each, Use.Read) if type(each) is Array else through_numpy().as_input(each)
        for each in inputs
    ]
    loop.function(*arguments, out=host_view(result, Use.Write))


def _where(*arguments):
    return elementwise("where", arguments)


cdef Loop cached_loop(tuple key):
    # NumPy takes float64 to equal Python's float, but their hashes tell them apart.
    loop = LOOPS.get(key, LOOPS)
    if loop is LOOPS:
        loop = LOOPS[key] = find_loop(key)
    return loop


cdef bint encode_inputs(Loop loop, list operands, vector[Term]& terms) except -1:
    for k in range(terms.size()):
        terms[k].element = loop.inputs[k]
        if not terms[k].view and not encode_scalar(operands[k], &terms[k]):
            return False
    # NumPy raises an error for a negative integer exponent, so it has to see them.
    if loop.name == b"power" and <int>Element.I8 <= <int>loop.inputs[1] <= <int>Element.I64:
        return operands[1].dtype.kind != "i" if terms[1].view else terms[1].real.i >= 0
    return True


cdef object from_host(name, const vector[ViewPointer]& views, function, tuple inputs, output):
    options = {} if output is None else {"out": (output,)}
    result = on_host(name, views, through_numpy().call, (function, inputs, options))
    return from_numpy(result) if output is None else output


cdef object binary(str name, left, right, Array output=None):
    if type(right) is not Array and getattr(type(right), "__array_ufunc__", True) is None:
        return NotImplemented
    return elementwise(name, (left, right), output)


cdef object power(Array base, exponent, Array output):
    """With the short cuts that NumPy's operator takes."""
    cdef bint inexact = <int>Element.F32 <= <int>base.view.type.element <= <int>Element.C128
    cdef bint keeps_type = type(exponent) is int or inexact and type(exponent) is float
    if keeps_type and exponent == 2:
        return elementwise("square", (base,), output)
    if keeps_type and exponent == 0.5:
        return elementwise("sqrt", (base,), output)
    return binary("power", base, exponent, output)


cdef object call_ufunc(ufunc, str method, tuple inputs, dict options):
    name = ufunc.__name__
    outputs = options.get("out", ())
    if method == "__call__" and ufunc in through_numpy().ELEMENTWISE:
        if not options:
            return elementwise(name, inputs)
        if len(options) == len(outputs) == 1 and type(outputs[0]) is Array:
            return elementwise(name, inputs, outputs[0])
    if method == "reduce" and type(inputs[0]) is Array and options.keys() <= {"axis", "keepdims"}:
        if ufunc in through_numpy().REDUCTIONS:
            return getattr(inputs[0], through_numpy().REDUCTIONS[ufunc])(**{"axis": 0, **options})
    result = on_host(
        name if method == "__call__" else f"{name}.{method}",
        views_among(outputs + inputs),
        through_numpy().call,
        (getattr(ufunc, method), inputs, options, method == "at"),
    )
    return result if outputs else from_numpy(result)


cdef vector[int64_t] axes_from(axis, int rank) except *:
    """From 0, and falling."""
    if axis is None:
        return range(rank - 1, -1, -1)
    axes = []
    for each in extents_from(axis):
        if not -rank <= each < rank:
            raise numpy().exceptions.AxisError(each, rank)
        axes.append(each % rank)
    if len(set(axes)) < len(axes):
        raise ValueError(f"an axis is repeated in {axis!r}")
    return sorted(axes, reverse=True)


cdef object reduced(Array array, str name, Reduction how, axis, dtype, out, bint keepdims, options):
    cdef vector[int64_t] axes = axes_from(axis, array.view.layout.rank())
    cdef vector[ViewPointer] views = views_among((array,))
    cdef Member* member = place_of(views)
    key = name, array.dtype, dtype
    if key not in REDUCED_TYPES:
        REDUCED_TYPES[key] = through_numpy().reduced_type(*key)
    result_type = REDUCED_TYPES[key]
    on_device = member != NULL and array.view.layout.size() > 0 and not (
        options or out is not None or result_type is None
    )
    cdef Array result
    cdef Layout layout
    cdef bint done
    if on_device:
        if keepdims or <int>axes.size() < array.view.layout.rank():
            layout = reduced_layout(array.view.layout, axes, result_type.itemsize)
        result = new_array(layout, result_type, type_of(result_type))
        with nogil:
            done = reduce_on(recipes[0], member[0], how, result.view, array.view)
        if done and result.view.layout.rank() > 0 and not keepdims:
            for each in axes:
                select_index(result.view.layout, each, 0)
        if done:
            return finished(result)
    if dtype is not None:
        options["dtype"] = dtype
    arguments = array, name, tuple(axes), out, keepdims, options
    if on_device:
        return _reduce(*arguments)  # The launch has been listed.
    return on_host(name, views, _reduce, arguments)


def _reduce(Array array not None, name, axes, out, keepdims, dict options):
    method = getattr(host_view(array, Use.Read), name)
    if out is None and not options:
        return from_numpy(method(axes, keepdims=keepdims))
    options.update(axis=axes, out=out, keepdims=keepdims)
    answer = through_numpy().call(method, (), options)
    return from_numpy(answer) if out is None else out
