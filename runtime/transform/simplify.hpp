#pragma once

#include "ir/region.hpp"

namespace cyoffload::transform {

// Propagates constants and copies, takes decided branches, turns exits into branches where that
// needs no copy, and drops what has no effect. Variables and arrays keep their numbers.
ir::Region simplify(ir::Region region);

// Puts a value that only the next statement reads in place of its variable. Expressions move
// between statements, so facts found earlier no longer apply.
ir::Region join_temporaries(ir::Region region);

}  // namespace cyoffload::transform
