#pragma once

#include "analysis/assumptions.hpp"

namespace cyoffload::transform {

// Takes loads that an inner loop of `loop` repeats out of that inner loop: one element into a
// variable, a run of elements into a local array. Widening interleaves the lanes' local arrays, so
// a block of rows is transposed once rather than gathered again and again.
// Indexes must have been inlined. Adds what it relied on to `assumptions`.
ir::Region pack_repeated_loads(ir::Region region, ir::StmtId loop,
                               analysis::Assumptions& assumptions);

}  // namespace cyoffload::transform
