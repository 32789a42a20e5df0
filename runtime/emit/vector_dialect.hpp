// C with GCC's and Clang's vector types, and x86-64's intrinsics.
#pragma once

#include <string>
#include <vector>

#include "emit/dialect.hpp"

namespace cyoffload::emit {

// Defines CYOFFLOAD_SIMD where this dialect compiles, and what its code needs.
extern const char* const kVectorPrelude;

// The attribute of a function in this dialect.
std::string target_attribute(int instruction_set);

// Scalar C that keeps products and sums apart whatever the compiler's flags, unless `fastmath`.
Dialect scalar_cpu_dialect(bool fastmath);

// Vectors have as many lanes as a register holds of 4 or of 8 bytes. Each libmvec symbol that the
// printed code takes from `task->calls` is added to `calls`, which must outlive the dialect.
Dialect vector_dialect(int instruction_set, bool fastmath, std::vector<std::string>& calls);

// Whether the dialect computes the function on whole vectors, rather than lane by lane.
bool has_vector_form(const ir::MathFunction& function);

}  // namespace cyoffload::emit
