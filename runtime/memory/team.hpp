#pragma once

#include <algorithm>

#include "cpu/pool.hpp"

namespace cyoffload::memory {

// More than this gain nothing: the link is full.
inline constexpr int kMaxThreads = 12;

// The host threads that a launch may copy on.
struct Team {
  cpu::Pool* pool = nullptr;
  int cap = 0;                      // From `num_threads=`; 0 for none.
  cyoffload_team openmp = nullptr;  // The module's own team, if it has one.

  // Calls work(seat) for up to `wanted` seats. They may run at once, or one after another.
  template <class Work>
  void run(int64_t wanted, const Work& work) const {
    int seats = static_cast<int>(std::min<int64_t>(wanted, kMaxThreads));
    if (cap > 0) seats = std::min(seats, cap);
    if (seats > 1) seats = std::min(seats, pool->limit());
    if (seats <= 1) return work(0);
    pool->for_each(
        seats, seats, [&](int64_t seat, int) { work(static_cast<int>(seat)); }, openmp, cap);
  }
};

}  // namespace cyoffload::memory
