#pragma once

#include "transform/device_region.hpp"

namespace cyoffload::transform {

// Gives each row, which is an iteration of the innermost independent loop, a team of `size` threads
// and a leader. The leader runs the row, and the team shares its long loops: it computes their
// terms, neighbours on neighbouring memory, and the leader adds them up in order. For rows that
// are few, or contiguous, or sparse. Sets the grid and shares out the loops.
bool work_in_teams(DeviceRegion& device, int size);

}  // namespace cyoffload::transform
