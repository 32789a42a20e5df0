// Asks a driver for its devices from a child process, where a crash or a hang does no harm.
#pragma once

#include <chrono>
#include <filesystem>
#include <string>
#include <vector>

#include "device/device.hpp"
#include "device/files.hpp"

namespace cyoffload::device {

// The program that lists one driver's devices. It is installed beside the runtime's library.
std::filesystem::path installed_probe();

struct Settings {
  std::filesystem::path cache = cache_folder();
  // Where NVIDIA's wheels may be: each may hold a folder named `nvidia`.
  std::vector<std::filesystem::path> package_folders;
  std::string cuda_driver = "libcuda.so.1";
  std::filesystem::path probe = installed_probe();
  std::chrono::milliseconds probe_timeout{20'000};
};

// Why a back end, a driver or a card gives no device.
struct Problem {
  std::string cause, cure;
};

// A device, and what its back end needs to open it.
struct Card {
  Info info;
  std::string driver;  // The library to load.
  int platform = 0, index = 0;
  int number = 0;  // In its name.
  bool is_nvidia = false;
  std::string compiler;  // CUDA: the NVRTC library that suits it.
  std::string compiler_version;
  int architecture = 0;  // CUDA: 90 for sm_90.
};

struct Report {
  std::vector<Card> cards;
  std::vector<Problem> problems;
};

// The probe writes its report to this descriptor, as one line; drivers print on the others.
inline constexpr int kReportDescriptor = 3;
std::string to_line(const Report& report);
std::optional<Report> from_line(std::string_view line);

// `libraries` starts with the driver. The answer is remembered until the machine's drivers, the
// libraries or the environment that drivers read change.
Report probe(const Settings& settings, const std::string& kind,
             const std::vector<std::string>& libraries);

}  // namespace cyoffload::device
