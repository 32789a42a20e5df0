// A launch whose arrays may lie in storages, and so may be current only on a device.
#pragma once

#include <optional>

#include "launch/operands.hpp"
#include "launch/report.hpp"

namespace cyoffload::launch {

// Any function may throw device::Error, if data that the launch needs was lost.
class ArrayLaunch {
 public:
  // The region has no obstacle.
  ArrayLaunch(Runtime& runtime, Loaded& loaded, cyoffload_call& call, Report& report);

  const Operands& operands() const { return operands_; }
  bool may_leave() const { return analysed_->may_leave; }

  // These return true once it is queued on a device, and its report has ended. Otherwise nothing
  // has run. The first throws schedule::NoSuchDevice too.
  bool run_as_pinned_or_scheduled();
  bool run_on(Member& member);

  // Until the report ends.
  void hold_on_host();

 private:
  bool suits_devices() const;
  bool run_scheduled();
  Member* first_home(const Operands::Whereabouts& data, Lodging lodging);
  bool run(Member& member, Lodging lodging, bool learns);
  schedule::Estimator estimator() const;
  schedule::Estimate estimate_on(Member& member, Lodging lodging) const;
  double launches_to_come(const Habit& habit) const;

  Runtime& runtime_;
  Loaded& loaded_;
  cyoffload_call& call_;
  Report& report_;
  const std::shared_ptr<Analysed> analysed_;
  const Operands operands_;
  bool by_choice_ = false;  // It could have run on a device.
};

// For a module's launch. True if it is done. Otherwise the host's memory is current until the
// report ends, and `pin` is the arrays', if they have one.
bool launch_on_arrays(Runtime& runtime, Loaded& loaded, cyoffload_call& call, Report& report,
                      std::optional<schedule::Pin>& pin);

}  // namespace cyoffload::launch
