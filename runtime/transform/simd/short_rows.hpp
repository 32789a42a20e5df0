#pragma once

#include "ir/region.hpp"

namespace cyoffload::transform {

// Gives a light loop over rows a version for each usual short row, such as points and pixels, with
// the loops along a row written out. Those would otherwise cost as much as their work.
ir::Region unroll_short_rows(ir::Region region, ir::StmtId rows);

}  // namespace cyoffload::transform
