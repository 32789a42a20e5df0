#pragma once

#include "ir/region.hpp"

namespace cyoffload::transform {

// Puts barriers around each loop or branch that holds one, and at both ends of its insides, so that
// any other code has one barrier before it and one after. PoCL otherwise sends all threads the
// first one's way at branches where they should part.
void fence_barriers(ir::Block& block);

}  // namespace cyoffload::transform
