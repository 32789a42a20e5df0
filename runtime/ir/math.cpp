#include "ir/math.hpp"

#include <algorithm>

namespace cyoffload::ir {
namespace {

using enum Accuracy;

constexpr MathFunction kFunctions[] = {
    {"sqrt", 1, Exact, 6},         {"fabs", 1, Exact, 1},         {"copysign", 2, Exact, 1},
    {"fmin", 2, Exact, 4},         {"fmax", 2, Exact, 4},         {"fdim", 2, Exact, 4},
    {"fma", 3, Exact, 4},          {"nextafter", 2, Exact, 10},   {"floor", 1, Rounding, 4},
    {"ceil", 1, Rounding, 4},      {"trunc", 1, Rounding, 4},     {"round", 1, Rounding, 8},
    {"rint", 1, Rounding, 4},      {"fmod", 2, Rounding, 40},     {"remainder", 2, Rounding, 40},
    {"exp", 1, Approximate, 20},   {"exp2", 1, Approximate, 20},  {"expm1", 1, Approximate, 30},
    {"log", 1, Approximate, 20},   {"log2", 1, Approximate, 20},  {"log10", 1, Approximate, 35},
    {"log1p", 1, Approximate, 30}, {"pow", 2, Approximate, 60},   {"cbrt", 1, Approximate, 50},
    {"hypot", 2, Approximate, 30}, {"sin", 1, Approximate, 45},   {"cos", 1, Approximate, 45},
    {"tan", 1, Approximate, 60},   {"asin", 1, Approximate, 45},  {"acos", 1, Approximate, 45},
    {"atan", 1, Approximate, 40},  {"atan2", 2, Approximate, 80}, {"sinh", 1, Approximate, 50},
    {"cosh", 1, Approximate, 40},  {"tanh", 1, Approximate, 50},  {"asinh", 1, Approximate, 50},
    {"acosh", 1, Approximate, 50}, {"atanh", 1, Approximate, 50}, {"erf", 1, Approximate, 40},
    {"erfc", 1, Approximate, 60},  {"tgamma", 1, HostOnly, 150},  {"lgamma", 1, HostOnly, 80},
};

}  // namespace

std::span<const MathFunction> math_functions() { return kFunctions; }

const MathFunction* find_math_function(std::string_view name) {
  const auto* found = std::ranges::find(kFunctions, name, &MathFunction::name);
  return found == std::end(kFunctions) ? nullptr : found;
}

}  // namespace cyoffload::ir
