#pragma once

#include <set>

#include "ir/region.hpp"

namespace cyoffload::analysis {

// The statements whose libm calls must be the host's scalar ones: their result goes on to an
// integer conversion, a rounding or a test for equality, where the last place decides.
std::set<ir::StmtId> needs_host_math(const ir::Region& region);

}  // namespace cyoffload::analysis
