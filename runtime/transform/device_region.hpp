// A region on its way to being a kernel.
#pragma once

#include <array>
#include <map>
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
               const analysis::Transfers& transfers, int max_group_size, int64_t group_memory);

  ir::VarId add_input(std::string name);
  // A number from the facts, kept out of the source because the next launch may have another.
  ir::Expr pass_fact(std::string name, int64_t value);
  ir::ArrayId add_buffer(std::string name);
  ir::ArrayId add_group_array(std::string name, int64_t bytes);
  // What is left beside the threads' state, once the grid is set. It may be negative.
  int64_t free_group_memory() const;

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
  // A failed check in `body` runs `afterwards` and goes on below, to the barriers that lie ahead.
  ir::Stmt attempt(ir::Block body, ir::Block afterwards = {});
  static bool is_attempt(const ir::Stmt& stmt) {
    return stmt.kind == ir::Kind::Block && stmt.unlikely;
  }

  // Whether each thread has a copy of its own of an array that the block touches.
  bool has_private_memory(const ir::Block& block) const;

  // A loop from 0 to `end` that the group's threads share out.
  ir::Stmt group_loop(ir::VarId counter, ir::Expr end, int64_t step, ir::Block body) const;

  ir::Region region;
  const analysis::Facts& facts;
  const analysis::Transfers& transfers;
  ir::VarId begin, end;
  ir::ArrayId status, state, scratch;
  std::vector<Buffer> buffers;  // For each of the facts' arrays.
  std::map<ir::VarId, int64_t> passed_facts;
  std::array<GridAxis, 3> grid;
  int64_t scratch_bytes = 0;      // For each thread.
  int max_group_size;             // A power of two whose threads' state fits in the group's memory.
  int64_t group_memory;           // Less the Group arrays so far.
  bool keeps_going = false;       // After a failed check, because barriers lie ahead.
  bool wants_few_groups = false;  // Each group has a fixed cost.
};

}  // namespace cyoffload::transform
