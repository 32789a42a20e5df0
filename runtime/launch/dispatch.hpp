// Runs a launch whose iterations are independent, where its pin or the scheduler says.
#pragma once

#include <memory>

#include "launch/report.hpp"
#include "launch/runtime.hpp"

namespace cyoffload::launch {

// With the threads that this call may use.
schedule::Demand demand_of(const Analysed& analysed, const cyoffload_call& call, cpu::Pool& pool);

// `device` is the pinned one, if any. Ends the report, and returns what the module must do.
int32_t dispatch(Runtime& runtime, Loaded& loaded, const std::shared_ptr<Analysed>& analysed,
                 cyoffload_call& call, Member* device, Report& report);

}  // namespace cyoffload::launch
