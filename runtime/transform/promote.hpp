#pragma once

#include "analysis/assumptions.hpp"

namespace cyoffload::transform {

// Keeps in a variable each element that an inner loop writes again and again, as in
// `for j in range(n): out[i] += x[j]`: it is loaded before the loop and stored after it.
// Only for loops that nothing escapes from; with a launch's facts, which are for a kernel, they may
// fail. Adds what it relied on to `assumptions`.
ir::Region promote_elements(ir::Region region, const analysis::Facts& facts,
                            analysis::Assumptions& assumptions);

}  // namespace cyoffload::transform
