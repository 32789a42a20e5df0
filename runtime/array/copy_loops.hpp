// The CPU's loops for copying and filling strided views, with items of any size.
#pragma once

#include <cstdint>
#include <span>

#include "cyoffload.h"

namespace cyoffload::array {

// The slots of a copy's region, in their order. A fill has the parts of its item in place of the
// source's strides, and no source.
struct CopySlots {
  static constexpr int kRank = 0, kItemsize = 1, kParts = 2;
  static constexpr int kMostParts = 8, kMostAxes = 64;

  int rank;
  int parts;  // 0 for a copy.

  static constexpr int extents() { return 3; }
  int target_strides() const { return extents() + rank; }
  int source() const { return target_strides() + rank; }
  int addresses() const { return source() + (parts ? parts : rank); }
};

// A task may also divide the second axis.
void run_copy(cyoffload_task* task);

// Rows that are copied together when the source is in another order than the target.
inline constexpr int kCopiedRows = 32;

}  // namespace cyoffload::array
