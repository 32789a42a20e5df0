#pragma once

#include "transform/device_region.hpp"

namespace cyoffload::transform {

// For two independent loops around a third that reads operands for each of them, as in all-pairs
// loops and matrix products: a group takes a tile of the results, each thread holds several, and
// the operands pass through the group's memory. The third loop keeps its order. Sets the grid and
// shares out the loops. `copies` are a thread's results along each axis.
bool tile(DeviceRegion& device, int copies);

// The number of copies that is likely to be fastest, or 0 if there are not two independent loops.
int tile_copies(const DeviceRegion& device);

}  // namespace cyoffload::transform
