// Lets one thread run several iterations side by side, sharing what they have in common.
#pragma once

#include <array>
#include <vector>

#include "ir/region.hpp"

namespace cyoffload::transform {

// Stands for the number of the copy along one of two axes.
ir::Expr copy_number(int axis);

// Along which axes values and statements differ between copies: bit 0, bit 1, both or neither.
// State is common to all copies.
class Variation {
 public:
  explicit Variation(const ir::Region& region);

  unsigned of(const ir::Expr& expr) const;
  unsigned of_own_parts(const ir::Stmt& stmt) const;
  unsigned of_whole(const ir::Stmt& stmt) const;

  // Whether it is a loop or a branch that all copies go through together.
  bool in_step(const ir::Stmt& stmt) const;

 private:
  bool spread(const ir::Block& block, unsigned control);

  const ir::Region& region_;
  std::vector<unsigned> of_variable_;
};

// Repeats each statement for the copies in which it differs, inside the loops and branches that are
// in step.
ir::Region jam(ir::Region region, std::array<int, 2> copies);

}  // namespace cyoffload::transform
