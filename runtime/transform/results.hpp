#pragma once

#include "ir/region.hpp"

namespace cyoffload::transform {

// Gives each `out` variable the state and the merge that let runs of iterations be made apart, by
// its uses: a reduction, a running extremum and what is recorded with it, or a last value.
// Afterwards `reorder` marks just the variables that may be carried between iterations.
ir::Region make_results_explicit(ir::Region region);

// The operation by which the block folds values into the variable, if that is all that it does with
// it and their order does not matter. For floats it matters unless `may_round`.
std::optional<ir::Op> folding_operation(const ir::Block& block, const ir::Expr& var,
                                        bool may_round);

// The value that leaves any other unchanged under Add, Mul, And, Or, Xor, Min or Max.
ir::Expr identity_of(ir::Op op, ir::Type type);

}  // namespace cyoffload::transform
