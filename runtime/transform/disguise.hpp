#pragma once

#include "transform/device_region.hpp"

namespace cyoffload::transform {

// Hides the minima and maxima that NVIDIA's compilers get wrong, behind a zero that the kernel
// takes as an argument:
// - `x < 0 ? x : 0` on floats, and its kind, may get the other sign of zero.
// - For sm_90, that of two integers cut down from 64 bits may keep only its low 16 bits.
// - For sm_90, that of three integers may lose the negation of one.
void disguise_extrema(DeviceRegion& device);

}  // namespace cyoffload::transform
