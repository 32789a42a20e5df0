// Which variables carry a value from one place to another.
#pragma once

#include <functional>
#include <set>

#include "ir/region.hpp"

namespace cyoffload::analysis {

using Variables = std::set<ir::VarId>;

// The variables that the block may read before it assigns them.
Variables live_into(const ir::Block& block);

// The variables through which an iteration of the loop may see what an earlier one assigned.
Variables carried_by(const ir::Stmt& loop);

// The variables that the loop assigns and that may be read after it. State counts as read.
// `loop` is a statement of `region`.
Variables live_out_of(const ir::Region& region, const ir::Stmt& loop);

// Drops each assignment whose value nothing reads, and the statements that this leaves empty.
void drop_dead_code(ir::Region& region);

}  // namespace cyoffload::analysis
