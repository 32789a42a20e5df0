#include "transform/grid.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "ir/walk.hpp"

namespace cyoffload::transform {

using namespace ir;
using analysis::Facts;

namespace {

constexpr int64_t kEnoughThreads = 1 << 17;  // To fill a large card.
constexpr int64_t kWarp = 32;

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

// How many iterations to provide threads for.
int64_t expected_trips(const Facts& facts, const Stmt& loop) {
  const analysis::StmtFacts& about = facts.stmts[loop.id];
  const analysis::Wide most = about.from_data ? kWarp : int64_t{1} << 40;
  return static_cast<int64_t>(std::clamp<analysis::Wide>(about.trips.high, 1, most));
}

// The memory traffic if a warp's threads took consecutive iterations of this loop.
double traffic_along(const Facts& facts, StmtId loop) {
  const analysis::SymbolId counter = facts.stmts[loop].counter;
  const uint32_t bit = facts.symbols[counter].varies;
  double traffic = 0;
  for (const analysis::Access& access : facts.accesses) {
    if (std::ranges::count(access.loops, loop) == 0) continue;
    const auto step = static_cast<double>(analysis::absolute(access.address.factor_of(counter)));
    const bool scattered = step == 0 && (varies(access.address, facts.symbols) & bit) != 0;
    const double bytes = scattered ? 16 : std::min(step, 32.0);
    traffic += bytes * std::pow(8, access.loops.size()) * (access.stmt->writes_memory() ? 2 : 1);
  }
  return traffic;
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

void choose_grid(DeviceRegion& device, int max_group_size) {
  std::vector<GridAxis> axes;
  double threads = 1;
  for (const Stmt* loop : parallel_nest(device)) {
    const int64_t trips = expected_trips(device.facts, *loop);
    // A short inner loop is better unrolled in a thread, once there are enough threads.
    if (!axes.empty() && (trips == 1 || (trips < kWarp / 2 && threads >= kEnoughThreads))) continue;
    axes.push_back({.loop = loop->id, .trips = trips});
    threads *= static_cast<double>(trips);
  }
  while (axes.size() > 3)
    axes.erase(std::ranges::min_element(axes.begin() + 1, axes.end() - 1, {}, &GridAxis::trips));
  std::ranges::reverse(axes);
  std::ranges::stable_sort(
      axes, {}, [&](const GridAxis& axis) { return traffic_along(device.facts, axis.loop); });
  // Few threads spread over a card more evenly in small groups.
  auto room = static_cast<int64_t>(
      std::bit_floor<unsigned>(std::min(max_group_size, threads < kEnoughThreads / 4   ? 64
                                                        : threads < 8 * kEnoughThreads ? 128
                                                                                       : 256)));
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

void share_out_loops(DeviceRegion& device, int first_axis) {
  edit_stmts(device.region.body, [&](Stmt& loop) {
    const auto* found = std::ranges::find(device.grid.begin() + first_axis, device.grid.end(),
                                          loop.id, &GridAxis::loop);
    if (loop.kind != Kind::For || loop.id == kNoStmt || found == device.grid.end()) return;
    const int axis = static_cast<int>(found - device.grid.begin());
    const Expr size = integer(found->group_size);
    const Expr within = found->group_size == 1 ? integer(0) : DeviceRegion::thread_id(axis);
    const Expr thread = add(mul(DeviceRegion::group_id(axis), size), within);
    loop.operands[0] = add(loop.operands[0], mul(thread, loop.operands[2]));
    loop.operands[2] = mul(mul(DeviceRegion::group_count(axis), size), loop.operands[2]);
    loop.number = 1;  // Working out an unrolled trip count would take a division.
  });
}

}  // namespace cyoffload::transform
