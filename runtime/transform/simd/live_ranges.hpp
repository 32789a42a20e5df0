#pragma once

#include "ir/region.hpp"

namespace cyoffload::transform {

// Gives unrelated uses of one variable a variable each, so that one may differ between SIMD lanes
// while another does not. State and `in` variables stay as they are.
ir::Region split_live_ranges(ir::Region region);

}  // namespace cyoffload::transform
