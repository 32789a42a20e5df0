// All that follows from one set of facts, shared by the launches for which they hold.
#pragma once

#include <map>
#include <memory>

#include "analysis/work.hpp"
#include "launch/on_cpu.hpp"
#include "launch/on_device.hpp"
#include "schedule/cost.hpp"

namespace cyoffload::launch {

class Analysed {
 public:
  Analysed(const cyoffload_region& module, analysis::Facts facts, const analysis::Work& work,
           int32_t instruction_set);

  const analysis::Facts& facts() const { return *facts_; }
  const schedule::Demand& demand() const { return demand_; }  // For one thread.

  // The rest is only for facts that found the iterations independent.
  const CpuPlan& cpu_plan() const { return cpu_plan_; }

  // Whether the original loop gives the right answer under OpenMP too.
  bool stock_is_safe() const { return stock_is_safe_; }

  // The iterations from this one on must run on the host's own arrays.
  int64_t device_end() const { return device_end_; }

  bool fitted_to(DeviceRunner& runner) const;
  DeviceLaunch& on(DeviceRunner& runner);

 private:
  std::shared_ptr<const analysis::Facts> facts_;
  CpuPlan cpu_plan_;
  schedule::Demand demand_;
  bool stock_is_safe_ = false;
  int64_t device_end_ = 0;
  std::map<DeviceRunner*, std::unique_ptr<DeviceLaunch>> on_devices_;
};

// Whether the region has a float reduction.
bool order_matters(const ir::Region& region);

}  // namespace cyoffload::launch
