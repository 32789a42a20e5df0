// Which variables are computed from which, wherever in the region they are assigned.
#pragma once

#include <set>

#include "ir/region.hpp"

namespace cyoffload::analysis {

bool reads_any(const ir::Stmt& stmt, const std::set<ir::VarId>& variables);

// Adds to `tainted` the variables that may hold something computed from it, or from the arrays.
std::set<ir::VarId> spread_taint(const ir::Region& region, std::set<ir::VarId> tainted,
                                 const std::set<ir::ArrayId>& arrays);

}  // namespace cyoffload::analysis
