#pragma once

#include "ir/region.hpp"

namespace cyoffload::transform {

// Replaces the usual portable count of a word's bits, by masks and one product, with `popcount`.
// C compilers know it in scalar code, but not in vectors.
ir::Region recognise_bit_counts(ir::Region region);

}  // namespace cyoffload::transform
