#pragma once

#include "emit/dialect.hpp"

namespace cyoffload::emit {

// How C, OpenCL C and CUDA all spell an operation on scalars. An intrinsic that the dialect does
// not know is printed as its name, called with its operands if it has any.
Spelling scalar_spelling(const ir::Node& node, const Dialect& dialect);

}  // namespace cyoffload::emit
