// A search is a region that writes nothing, and fails in each iteration that its parent must not
// run.
#pragma once

#include <cstdint>
#include <set>

#include "ir/region.hpp"

namespace cyoffload::transform {

inline constexpr int kLeaves = INT32_MAX;  // The original loop takes over from this iteration.
inline constexpr int kLooksBack = INT32_MAX - 1;  // It must run all iterations.

// Makes an iteration fail with kLeaves as soon as it is bound to `leave`.
ir::Region fail_on_leaving(ir::Region region);

// Makes an iteration fail with kLooksBack where it reads one of these variables before assigning
// it, and gives each a value at the iteration's start. `if i == j: x = ...` in an inner loop may
// well assign it in every iteration, which only running the conditions shows.
ir::Region fail_on_looking_back(ir::Region region, const std::set<ir::VarId>& variables);

}  // namespace cyoffload::transform
