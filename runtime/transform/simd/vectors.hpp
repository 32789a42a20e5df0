// The values of a widened loop.
#pragma once

#include <map>
#include <vector>

#include "transform/simd/shapes.hpp"

namespace cyoffload::transform {

// A mask for each copy. They are null when every lane runs.
using Masks = std::vector<ir::Expr>;

// A varying variable becomes one vector for each copy. Any other stays, and holds lane 0's value.
class Vectors {
 public:
  // New variables go into `region`. Arrays with a copy for each lane interleave `most_lanes`.
  Vectors(ir::Region& region, const Shapes& shapes, int lanes, int copies, int most_lanes)
      : region(region), shapes(shapes), lanes(lanes), copies(copies), most_lanes_(most_lanes) {}

  ir::Region& region;
  const Shapes& shapes;
  const int lanes, copies;
  bool host_math = false;  // For the statement at hand.

  ir::Expr variable(ir::VarId id, int copy);

  // What could trap or be slow gets harmless operands in the lanes that `mask` leaves out.
  ir::Expr vector(const ir::Expr& expr, int copy, const ir::Expr& mask);

  // For an expression that is not varying.
  ir::Expr scalar(const ir::Expr& expr, const ir::Expr& lane) const;

  ir::Expr lane_numbers(int copy) const;  // As i32.
  ir::Expr any(const Masks& masks) const;
  ir::Expr bits(const Masks& masks) const;

  ir::Expr load(const ir::Stmt& stmt, int copy, const ir::Expr& mask);
  // The place must not be varying.
  ir::Stmt store(const ir::Stmt& stmt, int copy, const ir::Expr& value, const ir::Expr& mask) const;
  // The offset of one lane's element, in an array with a copy for each lane.
  ir::Expr interleaved(const ir::Stmt& stmt, ir::Expr offset, ir::Expr lane) const;

 private:
  // The address for a copy's first lane, and the stride.
  std::pair<ir::Expr, ir::Expr> linear_address(const ir::Stmt& stmt, int copy) const;
  ir::Expr sequence(const ir::Expr& first, const ir::Expr& stride) const;

  const int most_lanes_;
  std::map<std::pair<ir::VarId, int>, ir::Expr> variables_;
};

// Runs the statements for each lane of the masks in turn, as scalar code.
ir::Block lane_by_lane(Vectors& vectors, ir::Block statements, const Masks& masks);

}  // namespace cyoffload::transform
