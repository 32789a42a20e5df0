// Runs a job, or a part of one, on the calling thread.
#pragma once

#include "array/ready/job.hpp"

namespace cyoffload::array::ready {

// Returns a reduction's result.
ir::Value run_here(const Job& job);

// The part of the job in which one of its first two indexes is from `begin` up to `end`.
void narrow(Job& job, int axis, int64_t begin, int64_t end);

}  // namespace cyoffload::array::ready
