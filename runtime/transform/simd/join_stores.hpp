#pragma once

#include "ir/region.hpp"

namespace cyoffload::transform {

// Moves a store out of a branch if the element is written either way: by both arms, or just before
// the branch. Lanes then store without a mask, which on some processors is several times faster.
// Arrays may overlap, so no store passes another access.
ir::Region join_stores(ir::Region region);

}  // namespace cyoffload::transform
