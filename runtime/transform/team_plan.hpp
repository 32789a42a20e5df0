// Which inner loops a team of threads can share, and whether that pays.
#pragma once

#include <map>

#include "transform/split.hpp"

namespace cyoffload::transform {

// The outermost loops that can be split, among those that only branches and For loops enclose.
std::map<ir::StmtId, Split> find_team_loops(DeviceRegion& device, const ir::Block& row);

// The number of threads for each row that is likely to be fastest, or 0 if one is.
int best_team_size(DeviceRegion& device);

}  // namespace cyoffload::transform
