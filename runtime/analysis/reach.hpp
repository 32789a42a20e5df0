// How far some of a launch's iterations reach into an array.
#pragma once

#include "analysis/footprint.hpp"

namespace cyoffload::analysis {

using Accesses = std::vector<const Access*>;

// To the array and to its twins.
Accesses accesses_of(const Facts& facts, const Transfers& transfers, ir::ArrayId array);

// Along one axis, or in bytes if the array is not packed.
Range reach(const Facts& facts, const Transfer& transfer, const Accesses& accesses, int axis,
            int64_t begin, int64_t end);

}  // namespace cyoffload::analysis
