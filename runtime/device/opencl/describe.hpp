// Finds the parameter types of a kernel that was built with -cl-kernel-arg-info.
#pragma once

#include <functional>

#include "device/opencl/driver.hpp"
#include "device/signature.hpp"

namespace cyoffload::device::opencl {

// The driver gives only the names of structs and typedefs. To learn more, `run` is handed text to
// add to the kernel's source. It runs the kernel named kDescribingKernel once, on `numbers`.
using RunDescribing = std::function<void(const std::string& text, std::vector<int64_t>& numbers)>;
inline constexpr const char* kDescribingKernel = "cyoffload_describe";

std::vector<Parameter> parameters_of(cl_kernel kernel, const RunDescribing& run);

}  // namespace cyoffload::device::opencl
