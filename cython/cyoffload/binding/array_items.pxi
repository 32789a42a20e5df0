# Indexing, assignment and copies.

from cpython.slice cimport PySlice_GetIndicesEx


cdef bint is_integer(value) except -1:
    """Bools are not, and arrays are not even if they have `__index__`."""
    if type(value) is int:
        return True
    return PyIndex_Check(value) and not isinstance(value, (bool, numpy().bool_, numpy().ndarray))


cdef Array indexed(Array array, key, bint* is_item):
    """The view that a basic index selects, or None for any other."""
    if isinstance(key, str):
        return field_of(array, key)
    cdef tuple parts = key if type(key) is tuple else (key,)
    cdef Py_ssize_t integers = 0, slices = 0, ellipses = 0, start, stop, step, count
    for part in parts:
        if type(part) is slice:
            slices += 1
        elif part is Ellipsis:
            ellipses += 1
        elif is_integer(part):
            integers += 1
        elif part is not None:
            return None
    cdef Layout layout = array.view.layout
    cdef int axis = 0, rank = layout.rank()
    if ellipses > 1:
        raise IndexError("an index can have only one ellipsis")
    if integers + slices > rank:
        raise IndexError(f"{integers + slices} indexes are too many for an Array with {rank} axes")
    if rank + len(parts) - 2 * integers - slices - ellipses > MOST_AXES:
        raise IndexError(f"an Array has at most {<int>MOST_AXES} axes")
    for part in parts:
        if type(part) is slice:
            PySlice_GetIndicesEx(part, layout.shape[axis], &start, &stop, &step, &count)
            slice_axis(layout, axis, start, step, count)
            axis += 1
        elif part is Ellipsis:
            axis += rank - integers - slices
        elif part is None:
            insert_axis(layout, axis)
            axis += 1
        else:
            select_index(layout, axis, PyNumber_AsSsize_t(part, IndexError))
    is_item[0] = integers == rank == len(parts)
    return view_of(array, layout)


cdef Array part_of_items(Array array, dtype, int64_t offset):
    cdef Layout layout = array.view.layout, inner = dense(dtype.shape, dtype.base.itemsize)
    layout.offset += offset
    layout.shape.insert(layout.shape.end(), inner.shape.begin(), inner.shape.end())
    layout.strides.insert(layout.strides.end(), inner.strides.begin(), inner.strides.end())
    return array_over(array.view.storage, layout, dtype.base, array.writable)


cdef Array field_of(Array array, name):
    fields = array.dtype.fields or {}
    if name not in fields:
        raise ValueError(f"{array.dtype!r} has no field named {name!r}")
    return part_of_items(array, fields[name][0], fields[name][1])


cdef object get_items(Array array, key):
    cdef bint is_item = False
    cdef Array view = indexed(array, key, &is_item)
    if view is None:
        return from_numpy(host_view(array, Use.Read)[through_numpy().readable(key)])
    return first_item(view) if is_item else view


cdef set_items(Array array, key, value):
    cdef bint is_item = False
    cdef Array view = indexed(array, key, &is_item)
    if view is not None:
        assign(view, value)
    elif not assign_under_mask(array, key, value):
        key, value = through_numpy().readable((key, value))
        host_view(array, Use.Write)[key] = value


cdef bint assign_under_mask(Array array, mask, value) except -1:
    """Does `a[mask] = scalar` on the Array's device, if it can."""
    if array.home() == NULL or not (type(mask) is Array and type(value) in (bool, int, float)):
        return False
    if mask.dtype != bool or mask.shape != array.shape or array.view.type.element == Element.Opaque:
        return False
    array.require_writable()
    elementwise("where", (mask, numpy().array(value, array.dtype)[()], array), array)
    return True


cdef assign(Array target, value):
    """`target[...] = value`. Neither moves: if a pin names another device, the host does it."""
    target.require_writable()
    cdef bint on_device = is_placed_at_home(target)
    if isinstance(value, Array):
        if target.view == (<Array>value).view and target.dtype == value.dtype:
            return  # As after `a[1:] += b`.
        if on_device and target.home() == (<Array>value).home() and copy_across(target, value):
            return
        value = host_view(value, Use.Read)
    # What can fail comes first, since an overwrite gives up the old contents.
    data = numpy().asarray(value, target.dtype)
    if data.size == 1 and target.view.layout.size() == 1:
        return set_first_item(target, data)
    if on_device and data.size == 1 and fill_on_device(target, data):
        return
    if on_device and (target.view.has_gaps() or data.size < target.view.layout.size()):
        if copy_across(target, copy_of_host_data(data)):
            return
    data = through_numpy().fitted(data, target.shape)
    host_view(target, Use.Write if target.view.has_gaps() else Use.Overwrite)[...] = data


cdef bint is_placed_at_home(Array array) except -1:
    return array.home() != NULL and place_of(views_among((array,))) == array.home()


cdef bint copy_across(Array target, Array source) except -1:
    """On the target's device, if it can."""
    cdef Member* member = target.home()
    cdef bint done
    if Element.Opaque in (target.view.type.element, source.view.type.element):
        if target.dtype != source.dtype:
            return False
    with nogil:
        done = member != NULL and copy_on(recipes[0], member[0], target.view, source.view)
    return done


cdef bint fill_on_device(Array target, data) except -1:
    cdef vector[Term] terms = vector[Term](1)
    terms[0].element = target.view.type.element
    if terms[0].element == Element.Opaque or not encode_scalar(data.item(), &terms[0]):
        return False
    return apply_on_device(target.home(), b"copy", target, terms)


cdef Array copied(Array source, dtype, order):
    """On the same device."""
    cdef Array target = new_like(source.view.layout, dtype, order)
    assign(moved_beside(target, source), source)
    return target


cdef Array reshape(Array array, shape, order):
    cdef vector[int64_t] extents = completed_shape(extents_from(shape), array.view.layout.size())
    if order == "F":
        return reshape(array.T, list(extents)[::-1], "C").T
    if order != "C":
        raise ValueError(f"order must be 'C' or 'F', not {order!r}")
    cdef MaybeLayout found = reshaped(array.view.layout, extents, array.view.type.itemsize)
    if not found.has_value():
        return reshape(copied(array, array.dtype, "C"), shape, order)
    cdef Layout layout = found.value()
    return view_of(array, layout)
