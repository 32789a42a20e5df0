#pragma once

#include "ir/region.hpp"

namespace cyoffload::transform {

// The loop that is the last statement of `outer`'s body and follows nothing but scalar code that
// only reads, or null.
const ir::Stmt* sole_inner_loop(const ir::Stmt& outer);

// Whether the two loops can change places, if the iterations of each are independent.
bool can_interchange(const ir::Stmt& outer);

// Runs a tile of the outer loop's iterations inside each iteration of its sole inner loop, so that
// what only the inner counter selects is loaded once for the tile. Both loops keep their ids.
ir::Region interchange(ir::Region region, ir::StmtId outer, const ir::Expr& tile_rows);

}  // namespace cyoffload::transform
