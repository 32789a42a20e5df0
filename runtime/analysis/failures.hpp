// Settles the checks that a launch's scalars decide, such as a division by `dx * dx`.
#pragma once

#include "analysis/facts.hpp"

namespace cyoffload::analysis {

// Whether a launch may reach a `fail`. Facts hold for any float arguments, so they cannot tell.
bool may_fail_with(const Facts& facts, const ir::Value* arguments);

}  // namespace cyoffload::analysis
