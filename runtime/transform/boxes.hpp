#pragma once

#include "transform/device_region.hpp"

namespace cyoffload::transform {

// Gives each group a tile of the grid, with `copies` iterations for each thread, and passes the
// parts of arrays that the tile touches through the group's memory, copied in the order in which
// they lie: the input of a convolution or a stencil with its halo, a transposed operand, a result
// that is an array of structs. Sets the grid and shares out the loops.
bool stage_boxes(DeviceRegion& device, int copies);

// Whether that is likely to beat the cache.
bool boxes_pay(DeviceRegion device);

}  // namespace cyoffload::transform
