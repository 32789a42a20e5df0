// A region on its way to being a kernel.
#pragma once

#include <array>
#include <vector>

#include "analysis/footprint.hpp"

namespace cyoffload::transform {

struct GridAxis {
  ir::StmtId loop = ir::kNoStmt;
  int64_t trips = 1;
  int group_size = 1;
  int64_t per_group = 1;  // Iterations that a group takes at a time.
};

struct DeviceRegion {
  // One array's footprint, and the `in` variables and the array that describe a piece of it.
  struct Buffer {
    analysis::Footprint whole;
    ir::VarId origin = -1, bytes = -1;
    std::vector<ir::VarId> strides;
    ir::ArrayId marks = -1;
  };

  // `facts` are for the region as it is now, `planned` those that the transfers were made from.
  DeviceRegion(ir::Region region, const analysis::Facts& facts, const analysis::Facts& planned,
               const analysis::Transfers& transfers);

  ir::VarId add_input(std::string name);
  ir::ArrayId add_buffer(std::string name);

  // Along one axis, as i64.
  static ir::Expr thread_id(int axis);
  static ir::Expr group_id(int axis);
  static ir::Expr group_count(int axis);
  // Across all axes.
  ir::Expr thread_in_group() const;
  static ir::Expr group_number();
  int threads_per_group() const;
  static ir::Stmt barrier();
  ir::Stmt report_failure() const;

  // A loop from 0 to `end` that the group's threads share out.
  ir::Stmt group_loop(ir::VarId counter, ir::Expr end, int64_t step, ir::Block body) const;

  ir::Region region;
  const analysis::Facts& facts;
  const analysis::Transfers& transfers;
  ir::VarId begin, end;
  ir::ArrayId status, state, scratch;
  std::vector<Buffer> buffers;  // For each of the facts' arrays.
  std::array<GridAxis, 3> grid;
  int64_t scratch_bytes = 0;      // For each thread.
  int64_t group_bytes = 0;        // Of Group arrays so far.
  bool keeps_going = false;       // After a failed check, because barriers lie ahead.
  bool wants_few_groups = false;  // Each group has a fixed cost.
};

}  // namespace cyoffload::transform
