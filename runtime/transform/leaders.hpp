#pragma once

#include "ir/region.hpp"

namespace cyoffload::transform {

// In a search such as `if a[j] > a[best]: best = j`, looks up the leader's element only when the
// leader changes, so that no comparison waits for the last one's load. Only for inner loops that
// count by 1 and write no memory.
ir::Region hold_leaders(ir::Region region);

}  // namespace cyoffload::transform
