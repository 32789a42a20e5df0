// Guesses at what parts of a launch cost on a GPU. They steer choices of speed, never of safety.
#pragma once

#include "analysis/facts.hpp"

namespace cyoffload::transform {

inline constexpr int64_t kEnoughThreads = 1 << 17;  // To fill a large card.
inline constexpr int64_t kWarp = 32;

// A short inner loop is better unrolled in a thread, once the loops around it give enough threads.
inline bool stays_in_a_thread(double trips, double threads) {
  return trips == 1 || (2 * trips < kWarp && threads >= kEnoughThreads);
}

// For bounds that come from data, as in sparse rows, an even share of the array that the loop
// walks through.
int64_t expected_trips(const analysis::Facts& facts, ir::StmtId loop);

// The memory traffic if a warp's threads took consecutive iterations of this loop.
double traffic_along(const analysis::Facts& facts, ir::StmtId loop);

// The bytes that those threads would move in vain, for the accesses that step with `inner`.
double waste_along(const analysis::Facts& facts, ir::StmtId loop, ir::StmtId inner);

// The cycles of the block's statements, each counted once.
double size_of(const ir::Block& block);

// The cycles of one run of the block.
double work_of(const analysis::Facts& facts, const ir::Block& block);

}  // namespace cyoffload::transform
