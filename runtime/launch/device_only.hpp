// A region that is built at run time, and so has no code for the CPU.
#pragma once

#include <string>

#include "cyoffload.h"

namespace cyoffload::launch {

struct Runtime;

// The runtime holds on to it from its first launch, so keep it for good.
class DeviceOnlyRegion {
 public:
  // `ir` is the text of a prepared region. The trace shows `name` as the function.
  DeviceOnlyRegion(std::string ir, std::string name);
  DeviceOnlyRegion(const DeviceOnlyRegion&) = delete;

  // Launches it where the pins or the scheduler say, if that is a device. Arrays are given by their
  // addresses on the host, in storages or not. It waits only for results in slots, for arrays
  // outside storages that it writes, and for a kernel that may fail.
  // False if nothing ran, and the caller must do the work under HostAccesses; the trace says so.
  // Throws schedule::NoSuchDevice, and device::Error if data is lost.
  bool launch(Runtime& runtime, cyoffload_slot* arguments);

 private:
  const std::string ir_, name_;
  cyoffload_region region_;
};

}  // namespace cyoffload::launch
