#include "device/registry.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <mutex>

#include "device/cuda/cuda.hpp"
#include "device/cuda/nvrtc.hpp"
#include "device/opencl/opencl.hpp"

namespace cyoffload::device {
namespace {

// The device files of NVIDIA's driver, of WSL, of Tegra, of AMD's, and of any graphics driver.
constexpr const char* kGpuFiles[] = {
    "/dev/nvidiactl", "/proc/driver/nvidia", "/dev/dxg", "/dev/nvmap", "/dev/kfd",
    "/dev/dri",       "/dev/mali0"};

using Opener = std::unique_ptr<Device> (*)(const Card&, const std::filesystem::path&);

Listing open_all(Report report, Opener open, const Settings& settings) {
  Listing listing{{}, std::move(report.problems)};
  for (Card& card : report.cards) {
    card.info.name = fmt::format("{}:{}", card.info.kind, card.number);
    listing.devices.push_back(open(card, settings.cache));
  }
  return listing;
}

bool same_device(const Card& a, const Card& b) {
  return a.info.identity == b.info.identity && a.platform == b.platform && a.index == b.index;
}

}  // namespace

bool might_have_gpu() {
  return std::ranges::any_of(kGpuFiles, [](const char* path) { return access(path, F_OK) == 0; });
}

const Listing& Registry::list(Backend backend) {
  Entry& entry = entries_[static_cast<int>(backend)];
  const std::lock_guard lock(entry.mutex);
  if (!entry.listing) {
    entry.listing =
        std::make_unique<Listing>(backend == Backend::Cuda ? list_cuda() : list_opencl());
  }
  return *entry.listing;
}

Listing Registry::list_cuda() const {
  std::vector<std::string> libraries = cuda::nvrtc_candidates(settings_.package_folders);
  libraries.insert(libraries.begin(), settings_.cuda_driver);
  return open_all(probe(settings_, "cuda", libraries), cuda::open, settings_);
}

Listing Registry::list_opencl() {
  Report all;
  for (const std::string& driver : opencl::installed_drivers()) {
    const Report report = probe(settings_, "opencl", {driver});
    all.problems.insert(all.problems.end(), report.problems.begin(), report.problems.end());
    for (Card card : report.cards) {
      // One driver may be registered under two names.
      const auto same = [&](const Card& other) { return same_device(card, other); };
      if (std::ranges::any_of(all.cards, same)) continue;
      card.info.driven_by_cuda =
          card.is_nvidia &&
          std::ranges::any_of(list(Backend::Cuda).devices, [&](const auto& other) {
            return other->info().uuid == card.info.uuid;
          });
      all.cards.push_back(std::move(card));
    }
  }
  if (all.cards.empty() && all.problems.empty()) {
    all.problems.push_back(
        {"no OpenCL driver is installed.",
         "Install your GPU's, which adds a file to /etc/OpenCL/vendors. On Debian:\n"
         "    AMD: sudo apt-get install rocm-opencl-icd (from Debian 13)\n"
         "    Intel: sudo apt-get install intel-opencl-icd\n"
         "    NVIDIA: sudo apt-get install nvidia-opencl-icd\n"
         "    no GPU, for tests: sudo apt-get install pocl-opencl-icd"});
  }
  std::ranges::stable_sort(all.cards, {}, [](const Card& card) {
    return std::pair(card.info.is_cpu, card.info.shares_host_memory);
  });
  for (int number = 0; Card & card : all.cards) card.number = number++;
  return open_all(std::move(all), opencl::open, settings_);
}

}  // namespace cyoffload::device
