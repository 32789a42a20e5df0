// Combines the results of runs of iterations.
#pragma once

#include <span>
#include <vector>

#include "compile/kernel.hpp"
#include "ir/evaluate.hpp"

namespace cyoffload::launch {

// `state` has a value for each of the region's state variables, from iterations later than those
// already in `variables`, which is indexed by VarId.
inline void fold_state(const ir::Region& region, const ir::Value* state,
                       std::span<ir::Value> variables) {
  for (const ir::State& entry : region.state) variables[entry.incoming] = *state++;
  ir::execute(region.merge, variables);
}

// Sets the variables as they are before any iteration has run.
inline void start_variables(const ir::Region& region, const ir::Value* arguments,
                            std::span<ir::Value> variables) {
  for (size_t id = 0; id < variables.size(); ++id) {
    if (region.variables[id].in) variables[id] = *arguments++;
  }
  for (const ir::State& state : region.state) {
    if (!region.variables[state.var].in)
      variables[state.var] = ir::evaluate(state.identity, variables);
  }
}

inline std::vector<ir::Value> starting_variables(const ir::Region& region,
                                                 const ir::Value* arguments) {
  std::vector<ir::Value> variables(region.variables.size());
  start_variables(region, arguments, variables);
  return variables;
}

// The state that a kernel would have handed back, had its groups been one run of iterations.
inline std::vector<ir::Value> fold_groups(const ir::Region& region, const compile::Shape& shape,
                                          const char* states, std::span<const ir::Value> before) {
  if (region.state.empty()) return {};
  const auto* next = reinterpret_cast<const ir::Value*>(states);
  std::vector variables(before.begin(), before.end());
  std::vector<ir::Value> state(region.state.size());
  for (int64_t group = 0; group < shape.group_count(); ++group) {
    for (size_t i = 0; i < state.size(); ++i) {
      const ir::VarId var = region.state[i].var;
      state[i] = compile::from_device(region.variables[var].type, *next++);
      if (group == 0) variables[var] = state[i];
    }
    if (group > 0) fold_state(region, state.data(), variables);
  }
  for (size_t i = 0; i < state.size(); ++i) state[i] = variables[region.state[i].var];
  return state;
}

}  // namespace cyoffload::launch
