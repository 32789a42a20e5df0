#pragma once

#include "ir/region.hpp"

namespace cyoffload::transform {

// From a region as the frontend wrote it to the one that a module embeds: simplified, with explicit
// results, no unused declarations, and statements numbered as its text will number them.
ir::Region prepare(ir::Region region);

// The last two of those steps alone.
ir::Region finalise(ir::Region region);

}  // namespace cyoffload::transform
