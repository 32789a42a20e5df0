/* Lines up the views of a slice expression. A module must do this without the runtime. */

#define CYOFFLOAD_MOST_AXES ((int)(sizeof(((__Pyx_memviewslice*)0)->shape) / sizeof(Py_ssize_t)))

typedef struct cyoffload_strided {
  char* data;
  ptrdiff_t itemsize;
  ptrdiff_t strides[CYOFFLOAD_MOST_AXES];
} cyoffload_strided;

typedef struct cyoffload_sweep {
  cyoffload_strided* operands; /* A target comes first. */
  int count, rank;
  int flat; /* Only the last axis is longer than 1. */
  ptrdiff_t extents[CYOFFLOAD_MOST_AXES];
  char* temporary;          /* If it is not null, the first operand lies in it, */
  cyoffload_strided target; /* and this is the true one. */
} cyoffload_sweep;

static inline ptrdiff_t cyoffload_magnitude(ptrdiff_t number) {
  return number < 0 ? -number : number;
}

CYOFFLOAD_SHARED int cyoffload_raise(PyObject* type, const char* format, const char* first,
                                     const char* second) {
  const PyGILState_STATE state = PyGILState_Ensure();
  PyErr_Format(type, format, first, second);
  PyGILState_Release(state);
  return -1;
}

CYOFFLOAD_SHARED int cyoffload_refuse_shapes(const char* format, const cyoffload_view* first,
                                             const cyoffload_view* second) {
  char texts[2][24 * CYOFFLOAD_MOST_AXES];
  int side, axis;
  for (side = 0; side < 2; side++) {
    const cyoffload_view* const view = side ? second : first;
    char* end = texts[side];
    for (axis = 0; axis < view->rank; axis++)
      end += PyOS_snprintf(end, 23, "%s%lld", axis ? ", " : "(", (long long)view->shape[axis]);
    strcpy(end, view->rank == 1 ? ",)" : ")");
  }
  return cyoffload_raise(PyExc_ValueError, format, texts[0], texts[1]);
}

/* As NumPy does. A target is never stretched. */
static inline int cyoffload_broadcast(cyoffload_sweep* sweep, const cyoffload_view* views,
                                      int has_target) {
  int axis, k;
  for (axis = 0; axis < sweep->rank; axis++) {
    const cyoffload_view* longest = 0;
    sweep->extents[axis] = 1;
    for (k = 0; k < sweep->count; k++) {
      const int own = axis - (sweep->rank - views[k].rank);
      const ptrdiff_t extent = own < 0 ? 1 : views[k].shape[own];
      sweep->operands[k].strides[axis] = extent == 1 ? 0 : views[k].strides[own];
      if (extent == 1 || extent == sweep->extents[axis]) continue;
      if (has_target && k > 0)
        return cyoffload_refuse_shapes("cannot broadcast the shape %s into %s", &views[k], views);
      if (longest) {
        return cyoffload_refuse_shapes("the shapes %s and %s cannot be broadcast together", longest,
                                       &views[k]);
      }
      longest = &views[k];
      sweep->extents[axis] = extent;
    }
  }
  return 0;
}

static inline void cyoffload_swap_axes(cyoffload_sweep* sweep, int a, int b) {
  int k;
  for (k = -1; k < sweep->count; k++) {
    ptrdiff_t* const row = k < 0 ? sweep->extents : sweep->operands[k].strides;
    const ptrdiff_t kept = row[a];
    row[a] = row[b];
    row[b] = kept;
  }
}

/* How far a step along an axis goes in the first `count` operands. Axes of one item go first. */
static inline size_t cyoffload_pace(const cyoffload_sweep* sweep, int axis, int count) {
  size_t pace = 0;
  while (count-- > 0) pace += (size_t)cyoffload_magnitude(sweep->operands[count].strides[axis]);
  return sweep->extents[axis] == 1 ? (size_t)-1 : pace;
}

static inline int cyoffload_continues(const cyoffload_sweep* sweep, int axis, int inner) {
  int k;
  for (k = 0; k < sweep->count && sweep->extents[axis] != 1; k++) {
    const ptrdiff_t* const strides = sweep->operands[k].strides;
    if (strides[axis] != strides[inner] * sweep->extents[inner]) return 0;
  }
  return 1;
}

/* Makes one run of all the axes if it can, and else of as many as fill vectors. */
static inline void cyoffload_merge_axes(cyoffload_sweep* sweep) {
  const int last = sweep->rank - 1;
  int axis = last - 1;
  while (axis >= 0 && cyoffload_continues(sweep, axis, axis + 1)) axis--;
  sweep->flat = axis < 0;
  for (axis = last - 1; axis >= 0 && cyoffload_continues(sweep, axis, last); axis--) {
    if (!sweep->flat && sweep->extents[last] >= 256) break;
    sweep->extents[last] *= sweep->extents[axis];
    sweep->extents[axis] = 1;
  }
  /* Threads and a GPU's pieces divide the first axis, so those of one item go to the middle. */
  for (axis = 0; axis < last; axis++) {
    int next = axis;
    while (next < last - 1 && sweep->extents[next] == 1) next++;
    if (next != axis) cyoffload_swap_axes(sweep, axis, next);
  }
}

/* Broadcasts the views, and orders the axes so that the first operand is walked forwards through
   memory. Raises ValueError, and returns -1, if the shapes do not agree. */
CYOFFLOAD_SHARED int cyoffload_line_up(cyoffload_sweep* sweep, const cyoffload_view* views,
                                       int has_target) {
  const int deciding = has_target ? 1 : sweep->count;
  cyoffload_strided* const operands = sweep->operands;
  int axis, other, k, is_empty = 0;
  if (cyoffload_broadcast(sweep, views, has_target)) return -1;
  for (k = 0; k < sweep->count; k++) {
    operands[k].data = (char*)views[k].data;
    operands[k].itemsize = views[k].itemsize;
  }
  for (axis = 0; axis < sweep->rank; axis++) {
    const int is_backwards = operands[0].strides[axis] < 0 && sweep->extents[axis] > 0;
    is_empty |= sweep->extents[axis] == 0;
    for (k = 0; k < sweep->count && is_backwards; k++) {
      operands[k].data += operands[k].strides[axis] * (sweep->extents[axis] - 1);
      operands[k].strides[axis] *= -1;
    }
    for (other = axis; other > 0; other--) {
      if (cyoffload_pace(sweep, other - 1, deciding) >= cyoffload_pace(sweep, other, deciding))
        break;
      cyoffload_swap_axes(sweep, other - 1, other);
    }
  }
  for (axis = 0; axis < sweep->rank && is_empty; axis++)
    sweep->extents[axis] = axis < sweep->rank - 1;
  cyoffload_merge_axes(sweep);
  sweep->temporary = 0;
  return 0;
}

static inline int cyoffload_is_empty(const cyoffload_sweep* sweep) {
  return sweep->extents[sweep->rank - 1] == 0;
}

static inline int cyoffload_refuse_empty(const cyoffload_sweep* sweep, const char* fold) {
  if (!cyoffload_is_empty(sweep)) return 0;
  return cyoffload_raise(PyExc_ValueError, "cyoffload.%s: the view is empty%s", fold, "");
}

/* Any multiple of `stride`, up to `steps` times it. */
typedef struct cyoffload_term {
  ptrdiff_t stride, steps;
} cyoffload_term;

/* Whether the terms, largest first, may add up to something from `low` to `high`. They add up to
   `reach` at most. The search is exact, but gives up when it has spent `*budget`. */
CYOFFLOAD_SHARED int cyoffload_may_add_up(const cyoffload_term* terms, ptrdiff_t reach,
                                          ptrdiff_t low, ptrdiff_t high, int* budget) {
  ptrdiff_t step, rest;
  if (high < 0 || low > reach) return 0;
  if (reach == 0) return 1;
  rest = reach - terms->stride * terms->steps;
  step = low > rest ? (low - rest + terms->stride - 1) / terms->stride : 0;
  for (; step <= terms->steps && step * terms->stride <= high; step++) {
    const ptrdiff_t taken = step * terms->stride;
    if (--*budget < 0 || cyoffload_may_add_up(terms + 1, rest, low - taken, high - taken, budget))
      return 1;
  }
  return 0;
}

/* Whether some item of `a` may share a byte with some item of `b`. */
static inline int cyoffload_may_share(const cyoffload_sweep* sweep, const cyoffload_strided* a,
                                      const cyoffload_strided* b) {
  cyoffload_term terms[2 * CYOFFLOAD_MOST_AXES];
  ptrdiff_t gap = (ptrdiff_t)((size_t)b->data - (size_t)a->data), reach = 0;
  int count = 0, budget = 256, side, axis, k;
  for (side = 0; side < 2; side++) {
    for (axis = 0; axis < sweep->rank; axis++) {
      const ptrdiff_t stride = side ? -b->strides[axis] : a->strides[axis];
      const cyoffload_term term = {cyoffload_magnitude(stride), sweep->extents[axis] - 1};
      if (term.stride == 0 || term.steps == 0) continue;
      if (stride < 0) gap += term.stride * term.steps;
      reach += term.stride * term.steps;
      for (k = 0; k < count && terms[k].stride != term.stride;) k++;
      if (k < count) {
        terms[k].steps += term.steps;
        continue;
      }
      for (k = count++; k > 0 && terms[k - 1].stride < term.stride; k--) terms[k] = terms[k - 1];
      terms[k] = term;
    }
  }
  return cyoffload_may_add_up(terms, reach, gap - a->itemsize + 1, gap + b->itemsize - 1, &budget);
}

static inline int cyoffload_may_repeat(const cyoffload_sweep* sweep, const cyoffload_strided* a) {
  ptrdiff_t covered = a->itemsize;
  int axis;
  for (axis = sweep->rank - 1; axis >= 0; axis--) {
    if (sweep->extents[axis] == 1) continue;
    if (a->strides[axis] < covered) return 1;
    covered += a->strides[axis] * (sweep->extents[axis] - 1);
  }
  return 0;
}

static inline int cyoffload_is_same(const cyoffload_sweep* sweep, const cyoffload_strided* a,
                                    const cyoffload_strided* b) {
  int axis, is_same = a->data == b->data && a->itemsize == b->itemsize;
  for (axis = 0; axis < sweep->rank && is_same; axis++)
    is_same = a->strides[axis] == b->strides[axis];
  return is_same;
}

/* Whether writing one element of the target may change what another is computed from. */
CYOFFLOAD_SHARED int cyoffload_overlaps_target(const cyoffload_sweep* sweep, int reads_target) {
  const cyoffload_strided* const target = sweep->operands;
  int k;
  if (cyoffload_is_empty(sweep)) return 0;
  for (k = 1; k < sweep->count; k++) {
    if (cyoffload_is_same(sweep, target, target + k)) {
      reads_target = 1;
    } else if (cyoffload_may_share(sweep, target, target + k)) {
      return 1;
    }
  }
  return reads_target && cyoffload_may_repeat(sweep, target);
}

CYOFFLOAD_SHARED void cyoffload_copy_axes(const cyoffload_view* to, const cyoffload_view* from,
                                          int axis, char* to_data, const char* from_data) {
  const ptrdiff_t size = to->itemsize, step = to->strides[axis], from_step = from->strides[axis];
  ptrdiff_t index;
  if (axis == to->rank - 1 && step == size && from_step == size) {
    memcpy(to_data, from_data, (size_t)(to->shape[axis] * size));
    return;
  }
  for (index = 0; index < to->shape[axis]; index++, to_data += step, from_data += from_step) {
    if (axis == to->rank - 1) {
      memcpy(to_data, from_data, (size_t)size);
    } else {
      cyoffload_copy_axes(to, from, axis + 1, to_data, from_data);
    }
  }
}

static inline void cyoffload_copy_operand(const cyoffload_sweep* sweep, const cyoffload_strided* a,
                                          const cyoffload_strided* b) {
  const cyoffload_view to = {a->data, a->itemsize, sweep->rank, sweep->extents, a->strides};
  const cyoffload_view from = {b->data, b->itemsize, sweep->rank, sweep->extents, b->strides};
  int64_t ticket;
  if (!cyoffload_copy_may_pay(&to, &from) ||
      cyoffload_offer_copy(0, &to, &from, 0, 0, 0, 0, &ticket) != CYOFFLOAD_DONE) {
    cyoffload_copy_axes(&to, &from, 0, a->data, b->data);
  }
}

/* Puts a temporary in the target's place. Raises MemoryError, and returns -1, if there is none. */
CYOFFLOAD_SHARED int cyoffload_divert(cyoffload_sweep* sweep, int reads_target) {
  cyoffload_strided* const first = sweep->operands;
  ptrdiff_t bytes = first->itemsize;
  int axis;
  if (cyoffload_is_empty(sweep)) return 0;
  sweep->target = *first;
  for (axis = sweep->rank - 1; axis >= 0 && bytes <= PY_SSIZE_T_MAX / sweep->extents[axis];) {
    first->strides[axis] = bytes;
    bytes *= sweep->extents[axis--];
  }
  first->data = sweep->temporary = axis < 0 ? (char*)malloc((size_t)bytes) : 0;
  if (!sweep->temporary) {
    return cyoffload_raise(PyExc_MemoryError, "%s%s", "no memory for a temporary copy of a slice",
                           "");
  }
  if (reads_target) cyoffload_copy_operand(sweep, first, &sweep->target);
  return 0;
}

CYOFFLOAD_SHARED void cyoffload_deliver(cyoffload_sweep* sweep) {
  cyoffload_copy_operand(sweep, &sweep->target, sweep->operands);
  free(sweep->temporary);
}
