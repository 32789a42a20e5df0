#pragma once

#include "ir/region.hpp"

namespace cyoffload::transform {

// Runs `count` independent iterations of the loop side by side, through the inner loops that they
// have in common, so that one load serves them all. Nothing may escape from the loop's body, and it
// must allocate nothing. Its end must not be below its start.
ir::Region unroll_and_jam(ir::Region region, ir::StmtId loop, int count);

}  // namespace cyoffload::transform
