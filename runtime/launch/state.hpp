// Combines the results of runs of iterations.
#pragma once

#include <span>

#include "ir/evaluate.hpp"

namespace cyoffload::launch {

// `state` has a value for each of the region's state variables, from iterations later than those
// already in `variables`, which is indexed by VarId.
inline void fold_state(const ir::Region& region, const ir::Value* state,
                       std::span<ir::Value> variables) {
  for (const ir::State& entry : region.state) variables[entry.incoming] = *state++;
  ir::execute(region.merge, variables);
}

}  // namespace cyoffload::launch
