// Any vendor's devices, through OpenCL 1.2.
#pragma once

#include "device/probe.hpp"

namespace cyoffload::device::opencl {

// The vendors' libraries, found as an ICD loader finds them.
std::vector<std::string> installed_drivers();

// Starts the driver, so only the probe calls it.
Report inspect(const std::string& driver);

std::unique_ptr<Device> open(const Card& card, const std::filesystem::path& cache);

}  // namespace cyoffload::device::opencl
