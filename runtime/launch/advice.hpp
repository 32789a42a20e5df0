// Tells the trace which arguments would be worth keeping on a GPU.
#pragma once

#include <string>

#include "launch/operands.hpp"
#include "launch/runtime.hpp"
#include "schedule/estimate.hpp"

namespace cyoffload::launch {

// For a launch on stored arrays: those that travelled with it. Empty if there is nothing to say.
std::string advice_on_visitors(const analysis::Facts& facts, const Operands& operands,
                               Lodging lodging);

// For a launch on the host's memory: its large arrays, if moving them costs a GPU its win.
// `pinned` is null unless the launch is pinned to a device.
std::string advice_on_wrapping(Runtime& runtime, const analysis::Facts& facts,
                               const ir::Value* arguments, const schedule::Estimator& estimator,
                               const Member* pinned);

}  // namespace cyoffload::launch
