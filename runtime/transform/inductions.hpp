#pragma once

#include "ir/region.hpp"

namespace cyoffload::transform {

// Computes from a loop's counter each integer that the loop only steps by a fixed amount, as in
// `k += 1` or a moving pointer, so that no iteration needs it from the one before.
ir::Region solve_inductions(ir::Region region);

}  // namespace cyoffload::transform
