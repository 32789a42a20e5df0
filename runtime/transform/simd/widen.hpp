#pragma once

#include <set>

#include "ir/region.hpp"

namespace cyoffload::transform {

struct Widening {
  ir::StmtId loop = ir::kNoStmt;
  int register_bytes = 32;
  int copies = 1;     // Vectors in flight.
  bool peels = true;  // Only the last iterations run under a mask. Otherwise there is one copy.
  bool prefetches = false;
  std::set<ir::ArrayId> distinct;  // No two iterations update one element of these.
  std::set<ir::StmtId> host_math;
};

// Runs neighbouring iterations of the loop in SIMD lanes. Lanes must be able to keep step (Shapes),
// inner loops must be aligned, and memory must allow it. Each `fail` must have become an effect and
// an exit: the lowest lane's stands, and the lanes before it finish.
ir::Region widen(ir::Region region, const Widening& widening);

}  // namespace cyoffload::transform
