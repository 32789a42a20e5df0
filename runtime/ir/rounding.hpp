// Rounding of counts and sizes.
#pragma once

#include <cstdint>

namespace cyoffload::ir {

inline int64_t divide_up(int64_t a, int64_t b) { return a / b + (a % b != 0); }
inline int64_t round_up(int64_t a, int64_t multiple) { return divide_up(a, multiple) * multiple; }

}  // namespace cyoffload::ir
