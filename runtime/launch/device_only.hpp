// A region that is built at run time, and so has no code for the CPU.
#pragma once

#include <string>

#include "cyoffload.h"

namespace cyoffload::launch {

struct Member;
struct Runtime;

// The runtime holds on to it from its first launch, so keep it for good.
class DeviceOnlyRegion {
 public:
  // `ir` is the text of a prepared region. The trace shows `name` as the function.
  DeviceOnlyRegion(std::string ir, std::string name);
  DeviceOnlyRegion(const DeviceOnlyRegion&) = delete;

  // Launches it on `device`; or without one, where the pins or its Arrays say, if that is a device.
  // Arrays are given by their addresses on the host, in storages or not. It waits only for results
  // in slots, for arrays outside storages that it writes, and for a kernel that may fail.
  // False if nothing ran, and the caller must do the work under HostAccesses; the trace says so.
  // Throws schedule::NoSuchDevice.
  bool launch(Runtime& runtime, cyoffload_slot* arguments, Member* device = nullptr);

 private:
  const std::string ir_, name_;
  cyoffload_region region_;
};

}  // namespace cyoffload::launch
