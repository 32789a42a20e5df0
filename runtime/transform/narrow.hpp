#pragma once

#include "transform/device_region.hpp"

namespace cyoffload::transform {

// Multiplies indexes by strides in 32 bits, for arrays of less than 2 GiB: a GPU takes several
// instructions for each 64-bit product. Comes after `bind_buffers`.
void narrow_offsets(DeviceRegion& device);

}  // namespace cyoffload::transform
