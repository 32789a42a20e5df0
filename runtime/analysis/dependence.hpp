// Whether two accesses can touch the same bytes.
#pragma once

#include "analysis/facts.hpp"

namespace cyoffload::analysis {

// In different iterations of `loop`, within one iteration of the loops around it. Both accesses are
// inside it, and `write` writes.
Verdict compare_iterations(const Facts& facts, const Access& write, const Access& other,
                           ir::StmtId loop);

// At a launch: at any two times.
bool may_overlap(const Facts& facts, const Access& a, const Access& b);

}  // namespace cyoffload::analysis
