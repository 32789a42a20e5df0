// Finds devices. Drivers are listed in child processes, so listing starts none in this one.
#pragma once

#include <memory>
#include <vector>

#include "device/device.hpp"
#include "device/probe.hpp"
#include "device/process.hpp"

namespace cyoffload::device {

enum class Backend { Cuda, OpenCL };

struct Listing {
  std::vector<std::unique_ptr<Device>> devices;  // GPUs first.
  std::vector<Problem> problems;                 // Never empty when `devices` is.
};

// False only if there is surely none. Looks at a few files: tens of microseconds.
bool might_have_gpu();

class Registry {
 public:
  explicit Registry(Settings settings) : settings_(std::move(settings)) {}

  // The first call takes about a millisecond if the answer is remembered on disk, and else as long
  // as the driver takes to start. The result lives as long as the registry.
  const Listing& list(Backend backend);

 private:
  Listing list_cuda() const;
  Listing list_opencl();

  Settings settings_;
  struct Entry {
    ForkSafeMutex mutex;
    std::unique_ptr<Listing> listing;
  } entries_[2];
};

}  // namespace cyoffload::device
