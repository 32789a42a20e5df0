#pragma once

#include "cpu/pool.hpp"

namespace cyoffload::memory {

// The host threads that a launch may copy on.
struct Team {
  cpu::Pool* pool = nullptr;
  int cap = 0;                      // From `num_threads=`; 0 for none.
  cyoffload_team openmp = nullptr;  // The module's own team, if it has one.
};

}  // namespace cyoffload::memory
