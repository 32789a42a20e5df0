// One launch, from the module's call to its answer.
#pragma once

#include "cyoffload.h"
#include "launch/runtime.hpp"

namespace cyoffload::launch {

// Returns what the module must do. Throws schedule::NoSuchDevice only if `call.can_raise`, and
// std::bad_alloc; in both cases nothing has run.
int32_t launch(Runtime& runtime, cyoffload_region& module, cyoffload_call& call);

// Makes host memory current, or else says why that failed. The scope may be null.
std::string show(cyoffload_scope* scope, bool ending) noexcept;

// The module has run the original loop, as the launch asked.
void finish(Runtime& runtime, cyoffload_call& call);

}  // namespace cyoffload::launch
