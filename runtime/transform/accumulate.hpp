#pragma once

#include "transform/device_region.hpp"

namespace cyoffload::transform {

// Makes the updates of Accumulated arrays atomic. A small array is first summed in a copy in the
// group's memory, and a tiny one in a copy there for each thread, so that few updates collide.
void share_updates(DeviceRegion& device);

}  // namespace cyoffload::transform
