#pragma once

#include "transform/device_region.hpp"

namespace cyoffload::transform {

// For two independent loops around a third that reads operands for each of them, as in all-pairs
// loops and matrix products: a group takes a tile of the results, each thread holds several, and
// the operands pass through the group's memory. The third loop keeps its order. Sets the grid and
// shares out the loops. Returns false, changing nothing, if the shape does not fit.
bool tile(DeviceRegion& device, int max_group_size, int64_t group_memory);

}  // namespace cyoffload::transform
