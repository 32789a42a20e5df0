// Arrays that stay on a device lie there as on the host, so that any view of them finds its
// elements. A mirror is the device's copy of one stretch of host memory.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "analysis/footprint.hpp"

namespace cyoffload::launch {

// Each array's footprint is its whole view, gaps included, and every write is marked.
analysis::Transfers plan_mirrors(const analysis::Facts& facts);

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
