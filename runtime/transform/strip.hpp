#pragma once

#include "analysis/liveness.hpp"
#include "transform/device_region.hpp"

namespace cyoffload::transform {

// Whether a thread may run the iterations of the region's independent loops side by side.
bool can_run_in_strips(const DeviceRegion& device);

// Makes each step of the loop run `copies` iterations, `gap` apart, side by side: their loads are
// in flight together, and what they have in common is done once. All add to the `common` variables.
ir::Block run_in_strips(DeviceRegion& device, ir::Stmt loop, int copies, const ir::Expr& gap,
                        analysis::Variables common = {});

}  // namespace cyoffload::transform
