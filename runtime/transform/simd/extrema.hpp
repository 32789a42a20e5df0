#pragma once

#include "ir/region.hpp"

namespace cyoffload::transform {

// Turns `a < b ? a : b` on integers, and its kind, into Min and Max. GCC may make a branch of the
// choice, which data then mispredicts.
ir::Region recognise_extrema(ir::Region region);

}  // namespace cyoffload::transform
