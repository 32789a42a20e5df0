// Cuts a region down to the part that decides where it reads and writes, or when it leaves.
#pragma once

#include <optional>
#include <set>

#include "ir/region.hpp"

namespace cyoffload::transform {

// The region without its writes and results. Each access to a `watched` array is replaced by a
// store to the same place, of 1 if it wrote and else of 0. Nothing, if what remains would need a
// value that the region writes. Checks that protect nothing in it are dropped.
std::optional<ir::Region> slice(ir::Region region, const std::set<ir::ArrayId>& watched);

}  // namespace cyoffload::transform
