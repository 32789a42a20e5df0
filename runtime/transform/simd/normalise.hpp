// Brings loops and indexes into the forms that the other SIMD transforms expect.
#pragma once

#include "ir/region.hpp"

namespace cyoffload::transform {

// Makes every loop count by 1.
ir::Region normalise_steps(ir::Region region);

// Writes the short integer expressions that give indexes and bounds in place of their variables,
// so that each shows which counters it depends on.
ir::Region inline_indexes(ir::Region region);

}  // namespace cyoffload::transform
