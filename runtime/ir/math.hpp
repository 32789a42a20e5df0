#pragma once

#include <span>
#include <string_view>

namespace cyoffload::ir {

enum class Accuracy {
  Exact,        // The same bits on every device.
  Rounding,     // Exact, and a step function: a last-place error in its operand can change it by 1.
  Approximate,  // Differs between libraries in the last places.
  HostOnly,     // A GPU's version is too far from the host's.
};

struct MathFunction {
  std::string_view name;  // Of the `double` version in C.
  int arity;
  Accuracy accuracy;
  int cycles;  // Rough cost of a scalar call.
};

std::span<const MathFunction> math_functions();

// Null when there is none of that name.
const MathFunction* find_math_function(std::string_view name);

}  // namespace cyoffload::ir
