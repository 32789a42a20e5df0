// Turns values that a loop folds into one variable into kPartials partial results, which
// neighbouring iterations update in turn. Scalar and SIMD code of any width then agree on the
// order.
#pragma once

#include <set>

#include "ir/region.hpp"

namespace cyoffload::transform {

// For those of the state variables that the loop assigns. They are merged at the end of the region.
// Unless the loop is the region's own, they must commute.
ir::Region spread_state(ir::Region region, ir::StmtId loop, const std::set<ir::VarId>& state);

}  // namespace cyoffload::transform
