#pragma once

#include "analysis/affine.hpp"

namespace cyoffload::analysis {

// False only if no integers make every form non-negative.
bool may_be_satisfied(Constraints system);

}  // namespace cyoffload::analysis
