// NVIDIA's cards, through the driver API and NVRTC.
#pragma once

#include "device/probe.hpp"

namespace cyoffload::device::cuda {

// Starts the driver, so only the probe calls it. `compilers` are NVRTC libraries, the best first.
Report inspect(const std::string& driver, const std::vector<std::string>& compilers);

std::unique_ptr<Device> open(const Card& card, const std::filesystem::path& cache);

}  // namespace cyoffload::device::cuda
