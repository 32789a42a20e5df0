#pragma once

#include "analysis/assumptions.hpp"

namespace cyoffload::transform {

// Where an inner loop loads what its previous iteration stored, as in `a[j + 1] = f(a[j])`, passes
// the value on in a variable, so that the recurrence does not wait for memory. Adds what it relied
// on to `assumptions`.
ir::Region carry_stored_values(ir::Region region, const analysis::Facts& facts,
                               analysis::Assumptions& assumptions);

}  // namespace cyoffload::transform
