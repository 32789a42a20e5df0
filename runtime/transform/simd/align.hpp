#pragma once

#include "ir/region.hpp"

namespace cyoffload::transform {

// Rewrites the loops inside `loop` whose bounds differ between lanes, so that all lanes go round
// together and each leaves when it is done.
ir::Region align_inner_loops(ir::Region region, ir::StmtId loop);

}  // namespace cyoffload::transform
