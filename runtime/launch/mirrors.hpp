// Arrays that stay on a device lie there as on the host, so that any view of them finds its
// elements. A mirror is the device's copy of one stretch of host memory.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "analysis/footprint.hpp"

namespace cyoffload::launch {

// Whether arrays come to a device for one launch, or stay there.
struct Lodging {
  static constexpr int kMostArrays = 64;
  // Resident, in a scope: each array's footprint is its whole view, gaps included.
  static const Lodging Visiting, Resident;

  bool in_scope = false;
  uint64_t stored = 0;  // A bit for each array that a kernel finds in its storage. Others visit.

  bool is_stored(ir::ArrayId array) const { return array < kMostArrays && (stored >> array & 1); }
  auto operator<=>(const Lodging&) const = default;
};
inline constexpr Lodging Lodging::Visiting{}, Lodging::Resident{.in_scope = true};

analysis::Transfers plan_lodging(const analysis::Facts& facts, Lodging lodging);

// Addresses on the host.
struct Stretch {
  uintptr_t begin = 0, end = 0;

  int64_t bytes() const { return static_cast<int64_t>(end - begin); }
  bool overlaps(const Stretch& other) const { return begin < other.end && other.begin < end; }
  bool operator==(const Stretch&) const = default;
};

// Of an array that the transfers use.
Stretch stretch_of(const analysis::Facts& facts, const analysis::Transfers& transfers,
                   ir::ArrayId array, const ir::Value* arguments);

// Adds one to stretches that do not overlap, joining it with those that it does.
void join(std::vector<Stretch>& stretches, Stretch added);

}  // namespace cyoffload::launch
