#pragma once

#include "ir/region.hpp"

namespace cyoffload::transform {

// Takes a value from the variable that already holds it, rather than load or compute it again, and
// drops a check that was already passed. `if x[i] > m: m = x[i]` thus comes to use one value.
ir::Region reuse_values(ir::Region region);

}  // namespace cyoffload::transform
