#pragma once

#include <cstdint>
#include <type_traits>

namespace cyoffload::memory {

// Passes the size of a scalar as a constant, so that copying one is a move and not a call.
template <class Function>
void with_size(int64_t bytes, const Function& function) {
  switch (bytes) {
    case 1:
      return function(std::integral_constant<int64_t, 1>());
    case 2:
      return function(std::integral_constant<int64_t, 2>());
    case 4:
      return function(std::integral_constant<int64_t, 4>());
    case 8:
      return function(std::integral_constant<int64_t, 8>());
    case 16:
      return function(std::integral_constant<int64_t, 16>());
    default:
      return function(bytes);
  }
}

}  // namespace cyoffload::memory
