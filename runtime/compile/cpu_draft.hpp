// The form of a region from which its fast CPU variants are made.
#pragma once

#include <map>

#include "compile/cpu_lanes.hpp"

namespace cyoffload::compile {

// Without the checks that a launch can disprove, and with its loops' edges split off if that pays.
Draft best_draft(const analysis::Facts& facts);

// With threads' scratch given to each lane, if that pays. Else the same draft.
Draft with_scratch_in_lanes(const Draft& draft, const analysis::Facts& facts);

// Views of unknown layout are mostly in C order.
std::map<ir::VarId, int64_t> unit_strides(const ir::Region& region);

Draft specialised(Draft draft, const std::map<ir::VarId, int64_t>& strides);

}  // namespace cyoffload::compile
