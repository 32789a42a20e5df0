#pragma once

#include "ir/region.hpp"

namespace cyoffload::ir {

// Throws InvalidRegion unless the region has the structure that docs/ir.md gives, within its
// limits.
void verify(const Region& region);

}  // namespace cyoffload::ir
