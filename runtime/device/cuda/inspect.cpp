#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>

#include "device/cuda/cuda.hpp"
#include "device/cuda/driver.hpp"
#include "device/cuda/nvrtc.hpp"

namespace cyoffload::device::cuda {
namespace {

constexpr int kProhibitedMode = 2;
constexpr int kOldestDriver = 12;
constexpr int kOldestArchitectureOf13 = 75;
constexpr const char* kInstallDriver =
    "If this machine has an NVIDIA card, install its driver:\n"
    "    Ubuntu: sudo ubuntu-drivers install\n"
    "    Debian: sudo apt-get install nvidia-driver libcuda1 (from non-free)\n"
    "    in a container: docker run --gpus all ...";

class Inspection {
 public:
  Inspection(const std::string& library, const std::vector<std::string>& compilers)
      : library_(library), compilers_(compilers), driver_(library) {}

  Report run() {
    const Result started = driver_.init(0);
    if (started == kStubLibrary) {
      return {{},
              {{"libcuda is the toolkit's stub, not a driver.",
                "Take the toolkit's `stubs` folder off the library path, and install NVIDIA's "
                "driver."}}};
    }
    int count = 0;
    if (started != kNoDevice) {
      driver_.check(started, "start");
      driver_.check(driver_.version(&version_), "tell its version");
      driver_.check(driver_.device_count(&count), "count cards");
    }
    if (count == 0) report_.problems.push_back(no_cards());
    for (int index = 0; index < count; ++index) add(index);
    return report_;
  }

 private:
  static Problem no_cards() {
    const char* visible = std::getenv("CUDA_VISIBLE_DEVICES");
    if (!visible) return {"NVIDIA's driver finds no card.", "Check that nvidia-smi lists one."};
    return {fmt::format("CUDA_VISIBLE_DEVICES='{}' leaves no card visible.", visible),
            "Name a card in it, or run: unset CUDA_VISIBLE_DEVICES"};
  }

  Info describe(int device) const {
    char name[256] = "";
    size_t memory = 0;
    driver_.check(driver_.device_name(name, sizeof name - 1, device), "name a card");
    driver_.check(driver_.device_memory(&memory, device), "describe a card");
    Info info{.kind = "cuda", .description = name, .uuid = driver_.uuid_of(device)};
    info.target.max_group_size = driver_.attribute(device, kMaxThreads);
    info.target.group_memory = driver_.attribute(device, kSharedMemory);
    info.target.compute_units = driver_.attribute(device, kMultiprocessors);
    info.identity = fmt::format("cuda {}, {}, {} units", version_, name, info.target.compute_units);
    info.memory = info.max_buffer = memory;
    info.max_argument_bytes = 4096;
    info.clock_hz = 1e3 * driver_.attribute(device, kClockKilohertz);
    // Memory transfers twice in each cycle.
    info.memory_bandwidth =
        2e3 * driver_.attribute(device, kMemoryKilohertz) * driver_.attribute(device, kBusBits) / 8;
    info.float_to_double_speed = driver_.attribute(device, kFloatToDoubleSpeed);
    info.shares_host_memory = driver_.attribute(device, kIntegrated);
    info.has_watchdog = driver_.attribute(device, kKernelTimeout);
    return info;
  }

  // A driver loads the code of any NVRTC whose major version is not above its own.
  bool choose_compiler(Card& card, std::string& unsuitable) const {
    for (const std::string& library : compilers_) {
      try {
        const Compiler compiler(library);
        const auto [major, minor] = compiler.version();
        card.compiler = library;
        card.compiler_version = fmt::format("NVRTC {}.{}", major, minor);
        if (major > version_ / 1000) {
          unsuitable = card.compiler_version + " is too new for the driver";
        } else if (std::ranges::count(compiler.architectures(), card.architecture) == 0) {
          unsuitable =
              fmt::format("{} cannot compile for sm_{}", card.compiler_version, card.architecture);
        } else {
          return true;
        }
      } catch (const Error&) {
        continue;
      }
    }
    return false;
  }

  std::string compiler_cure(const Card& card) const {
    if (version_ / 1000 < kOldestDriver) return "Update NVIDIA's driver to 525 or later.";
    const bool needs_12 = version_ / 1000 == 12 || card.architecture < kOldestArchitectureOf13;
    return fmt::format("Run: pip install --upgrade nvidia-cuda-nvrtc{}", needs_12 ? "-cu12" : "");
  }

  void add(int index) {
    int device = 0;
    driver_.check(driver_.device_at(&device, index), "find a card");
    Card card{.info = describe(device), .driver = library_, .index = index, .number = index};
    card.is_nvidia = true;
    card.architecture = 10 * driver_.attribute(device, kMajor) + driver_.attribute(device, kMinor);
    std::string unsuitable = "NVRTC, NVIDIA's run-time compiler, was not found";
    if (driver_.attribute(device, kComputeMode) == kProhibitedMode) {
      report_.problems.push_back({card.info.description + " is in prohibited mode.",
                                  "Ask its administrator to change the compute mode."});
    } else if (choose_compiler(card, unsuitable)) {
      report_.cards.push_back(std::move(card));
    } else {
      report_.problems.push_back(
          {fmt::format("{}: {}.", card.info.description, unsuitable), compiler_cure(card)});
    }
  }

  std::string library_;
  std::vector<std::string> compilers_;
  Driver driver_;
  int version_ = 0;  // 13000 is 13.0.
  Report report_;
};

}  // namespace

Report inspect(const std::string& driver, const std::vector<std::string>& compilers) {
  try {
    return Inspection(driver, compilers).run();
  } catch (const Error& error) {
    return {{}, {{fmt::format("NVIDIA's driver is not usable: {}", error.what()), kInstallDriver}}};
  }
}

}  // namespace cyoffload::device::cuda
