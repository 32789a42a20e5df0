// Matches a call's arguments to a kernel's parameters.
#pragma once

#include "handwritten/operands.hpp"

namespace cyoffload::handwritten {

class Binding {
 public:
  // Arrays are left to `operands`. An error names the argument.
  Binding(const device::Source& source, const device::Program& program,
          std::span<const Argument> arguments, bool local_is_parameter, Operands& operands);

  std::span<device::Argument> passed() { return passed_; }

 private:
  device::Argument bind(const Argument& argument, const device::Parameter& parameter,
                        const device::Limits& limits, Operands& operands);

  std::vector<device::Argument> passed_;
  std::vector<std::string> values_;  // Never reallocated, as `passed_` points into them.
  int64_t local_bytes_ = 0;
};

}  // namespace cyoffload::handwritten
