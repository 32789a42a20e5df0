// Finds devices. Drivers are listed in child processes, so listing starts none in this one.
#pragma once

#include <chrono>
#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "device/device.hpp"
#include "device/files.hpp"
#include "device/process.hpp"

namespace cyoffload::device {

enum class Backend { Cuda, OpenCL };

// The program that lists one driver's devices. It is installed beside the runtime's library.
std::filesystem::path installed_probe();

struct Settings {
  std::filesystem::path cache = cache_folder();
  // Where NVIDIA's wheels may be: each may hold a folder named `nvidia`.
  std::vector<std::filesystem::path> package_folders;
  std::filesystem::path probe = installed_probe();
  std::chrono::milliseconds probe_timeout{20'000};
};

// Why a back end, a driver or a card gives no device.
struct Problem {
  std::string cause, cure;
};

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
  Settings settings_;
  struct Entry {
    ForkSafeMutex mutex;
    std::unique_ptr<Listing> listing;
  } entries_[2];
};

}  // namespace cyoffload::device
