// All that follows from one set of facts, shared by the launches for which they hold.
#pragma once

#include <atomic>
#include <map>
#include <memory>

#include "analysis/work.hpp"
#include "launch/mirrors.hpp"
#include "launch/on_cpu.hpp"
#include "launch/on_device.hpp"
#include "schedule/cost.hpp"

namespace cyoffload::launch {

inline bool has_own_scratch(const cyoffload_region& module) {
  return module.size > offsetof(cyoffload_region, own_scratch) && module.own_scratch;
}

bool reaches_a_failure(const analysis::Facts& facts);

class Analysed {
 public:
  Analysed(const cyoffload_region& module, analysis::Facts facts, const analysis::Work& work,
           int32_t instruction_set);

  const analysis::Facts& facts() const { return *facts_; }
  const schedule::Demand& demand() const { return demand_; }  // For one thread.

  // How the original loop gives the right answer: CYOFFLOAD_STOCK if OpenMP does too.
  int32_t safe_way() const { return safe_way_; }

  // The latest analysis of the same arguments with what an inspector observed.
  struct Inspected {
    std::shared_ptr<Analysed> analysed;  // Null if there is none.
    std::vector<int64_t> numbers;        // That the inspector was given.
  };
  Inspected inspected() const;
  void keep_inspected(Inspected inspected);
  int64_t count_launch() { return ++launches_; }  // Of those that ask.

  // The rest is only for facts that found the iterations independent, or a pivot.
  const CpuPlan& cpu_plan() const { return cpu_plan_; }
  bool has_no_effect() const;

  // Whether a device must first be told what the pointers reach.
  bool needs_bounds();

  // The iterations from this one on must run on the host's own arrays.
  int64_t device_end() const { return device_end_; }

  bool may_fail() const { return may_fail_; }

  // Whether the region has a search, and these arguments leave it anything to find.
  bool may_leave = false;

  bool fitted_to(DeviceRunner& runner, Lodging lodging) const;
  bool ready_on(DeviceRunner& runner, Lodging lodging) {
    return fitted_to(runner, lodging) && on(runner, lodging).built();
  }
  DeviceLaunch& on(DeviceRunner& runner, Lodging lodging = Lodging::Visiting);

 private:
  std::shared_ptr<const analysis::Facts> facts_;
  CpuPlan cpu_plan_;
  schedule::Demand demand_;
  int32_t safe_way_ = CYOFFLOAD_SERIAL;
  std::atomic<int> needs_bounds_ = -1;  // Until it is asked for.
  Inspected inspected_;
  std::atomic<int64_t> launches_ = 0;
  int64_t device_end_ = 0;
  bool may_fail_ = false;
  std::map<std::pair<DeviceRunner*, Lodging>, std::unique_ptr<DeviceLaunch>> on_devices_;
};

}  // namespace cyoffload::launch
