// The ways to spread a launch's loops over a GPU's threads. All give the same results, but for the
// rounding of the sums that may take any order.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace cyoffload::transform {
struct DeviceRegion;
}

namespace cyoffload::compile {

struct Mapping {
  enum class Kind {
    Threads,  // Each thread runs `size` iterations side by side.
    Boxes,    // The same, with what a group touches passed through its memory.
    Tiles,    // All pairs, `size` by `size` for each thread.
    Teams,    // `size` threads for each row.
  };
  Kind kind = Kind::Threads;
  int size = 1;

  bool operator==(const Mapping&) const = default;

  std::string name() const;  // "teams:32"
  // From names between commas. Throws std::invalid_argument.
  static std::vector<Mapping> listed(std::string names);
};

// The likeliest to be fastest first. Some may not fit, but one does.
std::vector<Mapping> rank_mappings(const transform::DeviceRegion& device);

// False if it does not fit, which leaves `device` of no further use.
bool apply(Mapping mapping, transform::DeviceRegion& device);

}  // namespace cyoffload::compile
