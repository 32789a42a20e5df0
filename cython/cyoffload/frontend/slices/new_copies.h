/* `.copy()` and `.copy_fortran()` allocate in Cython's utility code, which comes after this text
   and then calls this function in place of its own. */
CYTHON_UNUSED static int cyoffload_copy_contents(__Pyx_memviewslice source, __Pyx_memviewslice copy,
                                                 int source_rank, int rank, int holds_objects) {
  cyoffload_copy_site* const site = cyoffload_copying;
  int64_t ticket = 0;
  int failed;
  cyoffload_copying = 0;
  if (site && !holds_objects) {
    const ptrdiff_t itemsize = copy.memview->view.itemsize;
    const cyoffload_view to = {copy.data, itemsize, rank, (const ptrdiff_t*)copy.shape,
                               (const ptrdiff_t*)copy.strides};
    const cyoffload_view from = {source.data, itemsize, source_rank, (const ptrdiff_t*)source.shape,
                                 (const ptrdiff_t*)source.strides};
    const int32_t outcome = cyoffload_offer_copy(site, &to, &from, 0, 0, 0, 0, &ticket);
    if (outcome != CYOFFLOAD_STOCK) return outcome == CYOFFLOAD_DONE ? 0 : -1;
  }
  failed = __pyx_memoryview_copy_contents(source, copy, source_rank, rank, holds_objects);
  if (ticket) cyoffload_finish_copy(ticket);
  return failed;
}
#define __pyx_memoryview_copy_contents cyoffload_copy_contents
