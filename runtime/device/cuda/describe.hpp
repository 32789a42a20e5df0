// Makes NVRTC tell a kernel's parameter types, which the driver does not know: they are spelt as
// numbers in the mangled name of a template's instance.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "device/signature.hpp"

namespace cyoffload::device::cuda {

// Goes before the source, whose lines keep their numbers.
extern const char* const kDescribingPrelude;

// The name expression, and what its mangled name says.
std::string describing_expression(std::string_view kernel);
std::vector<Parameter> parameters_in(std::string_view mangled);

}  // namespace cyoffload::device::cuda
