#pragma once

#include <optional>

#include "ir/region.hpp"

namespace cyoffload::compile {

struct Prepared {
  ir::Region region;
  std::optional<ir::Region> search;
};

// Prepares a region, and gives it a search if that lets its iterations run at once.
Prepared prepare_with_search(const ir::Region& as_written);

}  // namespace cyoffload::compile
