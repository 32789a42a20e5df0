#pragma once

#include "transform/device_region.hpp"

namespace cyoffload::transform {

// Starts each thread's state at its identity, merges the threads' states in a tree, and stores one
// state for each group. Takes 8 bytes of the group's memory for each thread and state variable.
void reduce_in_groups(DeviceRegion& device);

// A value as the 8 bytes in which a kernel takes or gives it, and back. A device without doubles
// could not convert one, so an f32 travels as its own bits.
ir::Expr to_slot(const ir::Expr& value);
ir::Expr from_slot(ir::Type type, const ir::Expr& slot);

}  // namespace cyoffload::transform
