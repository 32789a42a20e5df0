// Parts the body of an inner loop into what many threads may do at once, and what must go in order.
#pragma once

#include <optional>
#include <vector>

#include "transform/device_region.hpp"

namespace cyoffload::transform {

struct Split {
  // A variable that the loop folds values into, in any order.
  struct Fold {
    ir::Expr total, partial;
    ir::Op op;
  };

  ir::Block parallel;  // Also folds into the partial values.
  ir::Block serial;    // Runs after an iteration's parallel part, and after earlier serial parts.
  std::vector<ir::Expr> handed;  // The variables that pass from the one part to the other.
  std::vector<Fold> folds;
};

// `loop` is a For statement of the device's region. Nothing if its iterations meet in memory, or
// it can be left early, or the parts would touch memory out of turn.
std::optional<Split> split_loop(DeviceRegion& device, const ir::Stmt& loop);

}  // namespace cyoffload::transform
