#include "transform/grid.hpp"

#include <algorithm>
#include <bit>

#include "ir/walk.hpp"
#include "transform/strip.hpp"
#include "transform/weights.hpp"

namespace cyoffload::transform {

using namespace ir;
using analysis::Facts;

namespace {

// Collects the statements outside the block's loops, and those loops.
void split_at_loops(const Block& block, std::vector<const Stmt*>& between,
                    std::vector<const Stmt*>& loops) {
  for (const Stmt& stmt : block) {
    (stmt.is_loop() ? loops : between).push_back(&stmt);
    if (stmt.is_loop()) continue;
    split_at_loops(stmt.body, between, loops);
    split_at_loops(stmt.otherwise, between, loops);
  }
}

const Stmt* sole_inner_loop(const DeviceRegion& device, const Stmt& outer) {
  std::vector<const Stmt*> between;
  std::vector<const Stmt*> loops;
  split_at_loops(outer.body, between, loops);
  const bool repeatable = std::ranges::none_of(between, [&](const Stmt* stmt) {
    if (stmt->kind != Kind::Load)
      return stmt->writes_memory() || device.region.assigns_state(*stmt);
    const analysis::ArrayFacts& array = device.facts.arrays[stmt->place.array];
    return array.written || array.aliased;
  });
  return repeatable && loops.size() == 1 ? loops[0] : nullptr;
}

}  // namespace

std::vector<const Stmt*> parallel_nest(const DeviceRegion& device) {
  std::vector<const Stmt*> nest{&device.region.loop()};
  while (const Stmt* inner = sole_inner_loop(device, *nest.back())) {
    if (independence(device.facts, *inner) != analysis::Verdict::Independent) break;
    nest.push_back(inner);
  }
  return nest;
}

void choose_grid(DeviceRegion& device) {
  std::vector<GridAxis> axes;
  double threads = 1;
  for (const Stmt* loop : parallel_nest(device)) {
    const int64_t trips = expected_trips(device.facts, loop->id);
    if (!axes.empty() && stays_in_a_thread(static_cast<double>(trips), threads)) continue;
    axes.push_back({.loop = loop->id, .trips = trips});
    threads *= static_cast<double>(trips);
  }
  while (axes.size() > 3)
    axes.erase(std::ranges::min_element(axes.begin() + 1, axes.end() - 1, {}, &GridAxis::trips));
  std::ranges::reverse(axes);
  std::ranges::stable_sort(
      axes, {}, [&](const GridAxis& axis) { return traffic_along(device.facts, axis.loop); });
  // Few threads spread over a card more evenly in small groups.
  int64_t room = std::min(device.max_group_size, threads < kEnoughThreads / 4   ? 64
                                                 : threads < 8 * kEnoughThreads ? 128
                                                                                : 256);
  for (size_t k = 0; k < axes.size(); ++k) {
    const bool is_last = k + 1 == axes.size();
    const auto wanted = static_cast<int64_t>(std::bit_ceil<uint64_t>(axes[k].trips));
    const int64_t most = k == 2 ? 64 : is_last || axes[k + 1].trips < 4 ? room : 2 * kWarp;
    const int64_t size = std::min({is_last ? room : wanted, room, most});
    axes[k].group_size = static_cast<int>(size);
    axes[k].per_group = size;
    room /= size;
  }
  std::ranges::copy(axes, device.grid.begin());
}

void choose_strips(DeviceRegion& device, int copies) {
  const bool by_rows = device.grid[1].trips >= int64_t{copies} * device.grid[1].group_size;
  GridAxis& axis = device.grid[by_rows ? 1 : 0];
  axis.per_group = int64_t{axis.group_size} * copies;
}

Block take_share(DeviceRegion& device, Stmt loop, int axis) {
  const GridAxis& along = device.grid[axis];
  const int copies = static_cast<int>(along.per_group / along.group_size);
  const Expr step = loop.operands[2];
  // Neighbouring threads stay neighbours along the first axis. Along another, a thread's
  // iterations adjoin, so that a stencil loads each row once for all of them.
  const Expr thread = along.group_size == 1 ? integer(0) : DeviceRegion::thread_id(axis);
  loop.operands[0] = add(loop.operands[0], mul(mul(thread, integer(axis == 0 ? 1 : copies)), step));
  loop.operands[2] = mul(mul(DeviceRegion::group_count(axis), integer(along.per_group)), step);
  return run_in_strips(device, std::move(loop), copies,
                       mul(integer(axis == 0 ? along.group_size : 1), step));
}

void edit_grid_loops(DeviceRegion& device, int first_axis,
                     const std::function<Block(Stmt, int)>& edit) {
  replace_stmts(device.region.body, [&](Stmt loop) -> Block {
    const auto* found = std::ranges::find(device.grid.begin() + first_axis, device.grid.end(),
                                          loop.id, &GridAxis::loop);
    if (loop.kind != Kind::For || loop.id == kNoStmt || found == device.grid.end())
      return {std::move(loop)};
    return edit(std::move(loop), static_cast<int>(found - device.grid.begin()));
  });
}

void share_out_loops(DeviceRegion& device, int first_axis) {
  edit_grid_loops(device, first_axis, [&](Stmt loop, int axis) {
    const Expr before = mul(DeviceRegion::group_id(axis), integer(device.grid[axis].per_group));
    loop.operands[0] = add(loop.operands[0], mul(before, loop.operands[2]));
    return take_share(device, std::move(loop), axis);
  });
}

}  // namespace cyoffload::transform
