#pragma once

#include "ir/region.hpp"

namespace cyoffload::transform {

// For scalar code: an index that is inside its extent passes one unsigned comparison, in place of
// the three tests of its wraparound and bounds checks.
ir::Region merge_index_checks(ir::Region region);

}  // namespace cyoffload::transform
