// NumPy's ufuncs as IR.
#pragma once

#include <string_view>

#include "array/nest.hpp"

namespace cyoffload::array {

// No ufunc, but found like one, as "where" is. It gives its input.
inline constexpr std::string_view kCopy = "copy";

// For inputs of the types of one of NumPy's loops, the first of which is `element`. Empty if only
// NumPy computes that. An integer `power` must not be given a negative exponent.
Formula find_ufunc(std::string_view name, Element element);

}  // namespace cyoffload::array
