#pragma once

#include "ir/region.hpp"

namespace cyoffload::transform {

// Makes an iteration fail as soon as it is bound to `leave`. A slice of the result finds the first
// such iteration; the result runs those before it, and the original loop takes over from there.
ir::Region fail_on_leaving(ir::Region region);

}  // namespace cyoffload::transform
