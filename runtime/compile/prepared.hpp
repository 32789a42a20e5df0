#pragma once

#include <memory>
#include <optional>

#include "analysis/facts.hpp"

namespace cyoffload::compile {

struct Prepared {
  std::unique_ptr<const ir::Region> region;  // It stays in place, for `facts` to point to.
  analysis::Facts facts;                     // At build time.
  std::optional<ir::Region> search;
};

// Prepares a region, and gives it a search if that lets its iterations run at once.
Prepared prepare_with_search(const ir::Region& as_written);

}  // namespace cyoffload::compile
