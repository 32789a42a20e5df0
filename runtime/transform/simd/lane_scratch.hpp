#pragma once

#include <optional>

#include "analysis/assumptions.hpp"

namespace cyoffload::transform {

// Turns the scratch that each thread gets into memory of each iteration's own, so that lanes can
// run the region's loop. Nothing if it has none that nobody reads afterwards.
std::optional<ir::Region> give_iterations_scratch(ir::Region region, const analysis::Facts& facts,
                                                  analysis::Assumptions& assumptions);

}  // namespace cyoffload::transform
