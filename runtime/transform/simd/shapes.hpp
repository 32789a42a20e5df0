// How values and control differ between SIMD lanes that each run one iteration of a loop.
#pragma once

#include <map>
#include <set>

#include "ir/region.hpp"

namespace cyoffload::transform {

// Lane k holds lane 0's value plus k strides. Without a stride, lanes hold anything.
struct LaneShape {
  ir::Expr stride;

  bool varying() const { return stride == nullptr; }
  bool uniform() const { return stride && ir::as_integer(stride) == 0; }
};

// An intrinsic: lane 0's value of a linear operand.
inline constexpr const char* kFirstLane = "first_lane";

// How many partial results `spread` keeps. A loop that uses them has no more lanes than this.
inline constexpr int kPartials = 32;

// Which partial result the loop's current iteration works on.
ir::Expr partial_number(const ir::Region& region, const ir::Stmt& loop);

class Shapes {
 public:
  // `loop` is a statement of `region` that counts by 1. Both must outlive this, unchanged.
  Shapes(const ir::Region& region, const ir::Stmt& loop);

  LaneShape of(const ir::Expr& expr) const;
  LaneShape of(const ir::Place& place) const;

  // Some lanes may enter the If, or leave the Block, while others do not.
  bool diverges(const ir::Stmt& stmt) const { return divergent_.contains(&stmt); }
  // The same for a `fail`.
  bool some_lanes_stop() const { return some_lanes_stop_; }
  // Lanes that skip this assignment may still need the old value.
  bool blends(const ir::Stmt& stmt) const { return blended_.contains(&stmt); }

  // It passes values from one iteration to the next, so it runs for one lane after another.
  bool is_serial(const ir::Stmt& stmt) const { return serial_.contains(&stmt); }
  const std::set<ir::VarId>& serial_variables() const { return serial_variables_; }

  // Variables that the loop only folds values into, in an order that does not matter. Each lane
  // keeps a result of its own.
  const std::map<ir::VarId, ir::Op>& folds() const { return folds_; }

  // Each lane has its own copy of the array.
  bool is_per_lane(ir::ArrayId array) const { return per_lane_.contains(array); }

  // Whether lanes can keep step at all.
  bool possible() const { return possible_; }
  bool uses_partials() const { return uses_partials_; }
  // The size of the largest type that needs a vector: 4 or 8.
  int lane_bytes() const;

 private:
  struct Around {
    const ir::Stmt* stmt;
    const ir::Block* block;
  };

  void find_serial();
  void mark_serial(const ir::Block& block, ir::VarId id);
  void walk(const ir::Block& block, std::vector<Around>& around);
  void assign(const ir::Stmt& stmt, LaneShape shape, const std::vector<Around>& around);
  void exit(const ir::Stmt& stmt, const std::vector<Around>& around);
  bool outlives(ir::VarId id, size_t depth, const std::vector<Around>& around);
  bool needs_wide_lanes(const ir::Expr& expr, bool as_vector) const;
  bool needs_wide_lanes(const ir::Block& block) const;

  const ir::Region& region_;
  const ir::Stmt& loop_;
  const ir::Expr partial_number_;
  std::map<ir::VarId, LaneShape> variables_;
  std::map<ir::VarId, ir::Op> folds_;
  std::set<ir::VarId> unsteady_, serial_variables_;
  std::set<const ir::Stmt*> divergent_, blended_, serial_;
  std::set<ir::ArrayId> per_lane_;
  std::map<const ir::Block*, std::map<ir::VarId, int>> reads_;
  std::map<const ir::Stmt*, std::set<ir::VarId>> carried_;
  bool some_lanes_stop_ = false, possible_ = true, uses_partials_ = false, changed_ = true;
};

// Whether the assignment chooses between the variable and another value, as `m = max(m, x)` does.
bool keeps_extremum(const ir::Stmt& set);

}  // namespace cyoffload::transform
