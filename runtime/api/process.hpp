// The runtime of this process, for the C interface and for the Python binding.
#pragma once

#include <string>
#include <vector>

#include "cyoffload.h"
#include "launch/runtime.hpp"

namespace cyoffload::api {

// Sets the exception that CYOFFLOAD_RAISED stands for.
using Raise = int (*)(const char* message);

// Call this before the rest. Later calls change nothing. It touches no driver and no file.
// NVIDIA's wheels are looked for in `package_folders`.
const cyoffload_table* start(const std::vector<std::string>& package_folders, Raise raise);

launch::Runtime& runtime();

struct Shortfall {
  std::string kind, cause, cure;
};

struct Survey {
  std::vector<device::Info> devices;  // The CPU first.
  std::vector<Shortfall> problems;
};

// Starts no driver in this process.
Survey survey();

// A CUBIN, for an architecture such as 90. It needs NVRTC but no card.
std::string compile_cuda(const std::string& source, int architecture);

}  // namespace cyoffload::api
