// The innermost loops of the ready-made operations on the CPU.
#pragma once

#include "array/ready/job.hpp"

namespace cyoffload::array::ready {

// Null if the operation does not take such items. Copies, fills and products have no such loop.
RowLoop find_row_loop(Operation operation, Element element, int32_t instruction_set);

}  // namespace cyoffload::array::ready
