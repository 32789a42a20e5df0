#pragma once

#include "ir/region.hpp"

namespace cyoffload::transform {

// Writes each spelling of a running extremum, such as `m = max(m, x)`, as `if x > m: m = x`.
// C's promotions are undone where they change no value, also in `m = fmax(m, x)`, so that the
// comparison has the variable's own type.
void spell_records_alike(ir::Region& region, ir::VarId id);

}  // namespace cyoffload::transform
