// Runs a launch whose iterations are independent, but for a pivot, where its pin or the scheduler
// says.
#pragma once

#include <memory>

#include "launch/report.hpp"
#include "launch/runtime.hpp"

namespace cyoffload::launch {

// With the threads that this call may use.
schedule::Demand demand_of(const Analysed& analysed, const cyoffload_call& call, cpu::Pool& pool);

// What a launch may leave behind for those that follow.
struct Precedent {
  bool may_set = false;         // It is a whole launch, and rests on its arguments alone.
  double analysis_seconds = 0;  // That they took.
  bool after_scope = false;     // It has been offered to one.
};

// `device` is the pinned one, if any. Ends the report, and returns what the module must do.
int32_t dispatch(Runtime& runtime, Loaded& loaded, const std::shared_ptr<Analysed>& analysed,
                 cyoffload_call& call, Member* device, Report& report, Precedent precedent = {});

}  // namespace cyoffload::launch
