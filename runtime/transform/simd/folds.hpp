// The results that lanes keep of a loop's sums and their kind: see Shapes::folds.
#pragma once

#include <map>
#include <vector>

#include "transform/simd/vectors.hpp"

namespace cyoffload::transform {

class Folds {
 public:
  Folds(ir::Region& region, const Shapes& shapes) : region_(region), shapes_(shapes) {}

  // Takes note of the vectors that one of the loop's steps will fold into.
  void add(Vectors& vectors);
  // Starts all those vectors before the block, and folds them into their variables after it.
  ir::Block around(ir::Block block);

 private:
  ir::Block fold_lanes(ir::VarId id, ir::Op op, const ir::Expr& vector);

  ir::Region& region_;
  const Shapes& shapes_;
  std::map<ir::VarId, std::vector<ir::Expr>> vectors_;
  int lanes_ = 0;
};

}  // namespace cyoffload::transform
