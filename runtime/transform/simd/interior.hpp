#pragma once

#include <optional>

#include "ir/region.hpp"

namespace cyoffload::transform {

// Cuts each loop along which an index is clamped, mirrored or wrapped around into its two edges and
// the interior, where that index is linear. The interior keeps the loop's id. Nothing if there is
// no such loop. The region's loops count by 1.
std::optional<ir::Region> split_off_edges(ir::Region region);

}  // namespace cyoffload::transform
