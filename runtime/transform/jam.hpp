// Lets one thread run several iterations side by side, sharing what they have in common.
#pragma once

#include <array>
#include <vector>

#include "analysis/liveness.hpp"
#include "ir/region.hpp"

namespace cyoffload::transform {

// Stands for the number of the copy along one of two axes.
ir::Expr copy_number(int axis);

// Along which axes a block's values and statements differ between copies: bit 0, bit 1, both or
// neither. State and the `common` variables are shared, and every copy adds to them.
class Variation {
 public:
  Variation(const ir::Region& region, const ir::Block& block, analysis::Variables common = {});

  unsigned of(const ir::Expr& expr) const;
  unsigned of_own_parts(const ir::Stmt& stmt) const;
  unsigned of_whole(const ir::Stmt& stmt) const;

  // Whether it is a loop or a branch that all copies go through together.
  bool in_step(const ir::Stmt& stmt) const;

 private:
  bool spread(const ir::Block& block, unsigned control);

  analysis::Variables common_;
  std::vector<unsigned> of_variable_;
};

// Repeats each statement for the copies in which it differs, inside the loops and branches that are
// in step.
ir::Block jam(ir::Region& region, const ir::Block& block, std::array<int, 2> copies,
              analysis::Variables common = {});

// The loop's body for `copies` independent iterations, `gap` apart from `first` on.
ir::Block jam_iterations(ir::Region& region, const ir::Stmt& loop, const ir::Expr& first,
                         const ir::Expr& gap, int copies, analysis::Variables common = {});

}  // namespace cyoffload::transform
