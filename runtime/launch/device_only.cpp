#include "launch/device_only.hpp"

#include <utility>

#include "launch/on_arrays.hpp"

namespace cyoffload::launch {

DeviceOnlyRegion::DeviceOnlyRegion(std::string ir, std::string name)
    : ir_(std::move(ir)),
      name_(std::move(name)),
      region_{.size = sizeof region_,
              .file = "<cyoffload>",
              .function = name_.c_str(),
              .fallback = CYOFFLOAD_SERIAL,
              .ir = ir_.c_str()} {}

bool DeviceOnlyRegion::launch(Runtime& runtime, cyoffload_slot* arguments, Member* device) {
  cyoffload_call call{.size = sizeof call, .arguments = arguments};
  Report report(runtime, region_, call);
  Loaded& loaded = runtime.load(region_);
  if (!loaded.obstacle().empty()) throw std::logic_error(name_ + ": " + loaded.obstacle());
  ArrayLaunch launch(runtime, loaded, call, report);
  if (device ? launch.run_on(*device) : launch.run_as_pinned_or_scheduled()) return true;
  if (report.pinned && report.trouble.empty() && report.iterations > 0)
    report.trouble = "a device cannot run it on these arrays.";
  report.ran(kCpu, {}, false);
  return false;
}

}  // namespace cyoffload::launch
