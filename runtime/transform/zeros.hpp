#pragma once

#include "transform/device_region.hpp"

namespace cyoffload::transform {

// Has the kernel take its float zeros as arguments. NVIDIA's compilers turn `x < 0 ? x : 0` and its
// kind into instructions for minima and maxima, which may give the other sign of zero.
void hide_zeros(DeviceRegion& device);

}  // namespace cyoffload::transform
