#pragma once

#include "transform/device_region.hpp"

namespace cyoffload::transform {

// The region's loop and the independent loops inside it that can be shared out too: each must hold
// all the effects of the one around it, since every thread repeats what lies between them.
std::vector<const ir::Stmt*> parallel_nest(const DeviceRegion& device);

// Gives those loops the axes of the grid, the first axis to the one whose neighbouring iterations
// touch neighbouring memory.
void choose_grid(DeviceRegion& device);

// Gives each thread that many iterations at a time, along one axis of the grid.
void choose_strips(DeviceRegion& device, int copies);

// Replaces the loop of each axis from `first_axis` on.
void edit_grid_loops(DeviceRegion& device, int first_axis,
                     const std::function<ir::Block(ir::Stmt, int axis)>& edit);

// Leaves a thread its part of a loop that starts at its group's first iteration.
ir::Block take_share(DeviceRegion& device, ir::Stmt loop, int axis);

// Makes each thread run its share of the grid's loops, from that axis on.
void share_out_loops(DeviceRegion& device, int first_axis = 0);

}  // namespace cyoffload::transform
