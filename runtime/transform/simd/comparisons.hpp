#pragma once

#include "ir/region.hpp"

namespace cyoffload::transform {

// C compares a `float` with a literal such as 0.1 in `double`, which halves the lanes. This
// compares it with the neighbouring `float` that gives the same answers.
ir::Region narrow_comparisons(ir::Region region);

}  // namespace cyoffload::transform
