// Which part of an array an iteration is sure to write, and whether it writes before it reads.
#pragma once

#include <optional>
#include <vector>

#include "analysis/facts.hpp"

namespace cyoffload::analysis {

struct Interval {
  Affine first, last;
  bool operator==(const Interval&) const = default;
};

// An interval for each axis and one of bytes within the item; or, if the array is reached through
// pointers, only one of bytes.
using Section = std::vector<Interval>;

struct Coverage {
  bool writes_before_reading = false;
  // Written by each iteration, and holds all that it touches. Only the region's counter is in it.
  std::optional<Section> whole;
};

Coverage coverage_of(const Facts& facts, ir::ArrayId array);

}  // namespace cyoffload::analysis
