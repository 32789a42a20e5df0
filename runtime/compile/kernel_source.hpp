#pragma once

#include "compile/kernel.hpp"
#include "transform/device_region.hpp"

namespace cyoffload::compile {

// Fills in the kernel's parameters and its source.
void write_source(Kernel& kernel, const transform::DeviceRegion& device, const Target& target);

}  // namespace cyoffload::compile
