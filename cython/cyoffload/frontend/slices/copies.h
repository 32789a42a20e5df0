/* Hands copies and fills to the runtime, which has the loops for all of them. */
#include <stdlib.h>

#ifdef __GNUC__
#define CYOFFLOAD_SHARED static __attribute__((noinline, unused))
#else
#define CYOFFLOAD_SHARED static
#endif

/* With fewer items than this, or fewer bytes where Cython's own code is a memcpy or a tight loop,
   the runtime cannot win back the cost of entering it. */
#define CYOFFLOAD_FEW_ITEMS 4096
#define CYOFFLOAD_FEW_BYTES (1 << 20)

static inline int cyoffload_sees_all(const cyoffload_copy_site* site, cyoffload_scope* scope) {
  return (cyoffload_runtime && *cyoffload_runtime->watched) || (scope && scope->watched) ||
         (site && site->pin);
}

static inline int cyoffload_is_dense_along(const cyoffload_view* view, int from_end) {
  return view->strides[from_end ? view->rank - 1 : 0] == view->itemsize;
}

static inline int cyoffload_copy_may_pay(const cyoffload_view* to, const cyoffload_view* from) {
  ptrdiff_t items = 1;
  int axis;
  for (axis = 0; axis < to->rank; axis++) items *= to->shape[axis];
  if (items * to->itemsize >= CYOFFLOAD_FEW_BYTES) return 1;
  return items >= CYOFFLOAD_FEW_ITEMS && from->rank > 0 &&
         !(cyoffload_is_dense_along(to, 1) && cyoffload_is_dense_along(from, 1)) &&
         !(cyoffload_is_dense_along(to, 0) && cyoffload_is_dense_along(from, 0));
}

/* After CYOFFLOAD_STOCK the caller copies, and then calls `cyoffload_finish_copy`. */
CYOFFLOAD_SHARED int32_t cyoffload_offer_copy(cyoffload_copy_site* site, const cyoffload_view* to,
                                              const cyoffload_view* from, cyoffload_scope* scope,
                                              double repeats, void* const* lent, int32_t lent_count,
                                              int64_t* ticket) {
  cyoffload_call call;
  int32_t outcome;
  if (!cyoffload_runtime) return CYOFFLOAD_STOCK;
  if (cyoffload_runtime->size <= offsetof(cyoffload_table, copy)) {
    if (scope && scope->state) cyoffload_runtime->show(scope, 0);
    return CYOFFLOAD_STOCK;
  }
  if (!lent_count && !cyoffload_sees_all(site, scope) && !cyoffload_copy_may_pay(to, from))
    return CYOFFLOAD_STOCK;
  memset(&call, 0, sizeof call);
  call.can_raise = site && site->can_raise;
  call.scope = scope;
  call.repeats = repeats;
  call.lent = lent;
  call.lent_count = lent_count;
  cyoffload_begin(&call);
  outcome = cyoffload_runtime->copy(site, &call, to, from);
  *ticket = call.ticket;
  return outcome;
}

CYOFFLOAD_SHARED void cyoffload_finish_copy(int64_t ticket) {
  cyoffload_call call;
  memset(&call, 0, sizeof call);
  call.size = sizeof call;
  call.ticket = ticket;
  cyoffload_runtime->finish(0, &call);
}

/* The `.copy()` or `.copy_fortran()` that this thread is in. */
CYTHON_UNUSED static __thread cyoffload_copy_site* cyoffload_copying;
