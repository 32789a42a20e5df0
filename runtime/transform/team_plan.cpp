#include "transform/team_plan.hpp"

#include <algorithm>

#include "ir/walk.hpp"
#include "transform/grid.hpp"
#include "transform/weights.hpp"

namespace cyoffload::transform {

using namespace ir;

namespace {

constexpr int64_t kFewestTeamTrips = 9;  // A shorter loop is unrolled.
constexpr size_t kMostHanded = 6;
constexpr int kMostLoops = 64;  // Splitting each one looks at the whole region.

void find_in(DeviceRegion& device, const Block& block, std::map<StmtId, Split>& found) {
  for (const Stmt& stmt : block) {
    if (stmt.kind != Kind::For && stmt.kind != Kind::If) continue;
    const bool is_long = stmt.kind == Kind::For && stmt.id != kNoStmt &&
                         device.facts.stmts[stmt.id].trips.high >= kFewestTeamTrips;
    auto split = is_long ? split_loop(device, stmt) : std::nullopt;
    if (split && split->handed.size() <= kMostHanded &&
        work_of(device.facts, split->serial) <= 4 * work_of(device.facts, split->parallel)) {
      found.emplace(stmt.id, std::move(*split));
      continue;
    }
    find_in(device, stmt.body, found);
    find_in(device, stmt.otherwise, found);
  }
}

}  // namespace

std::map<StmtId, Split> find_team_loops(DeviceRegion& device, const Block& row) {
  std::map<StmtId, Split> found;
  int loops = 0;
  for_each_stmt(row, [&](const Stmt& stmt) { loops += stmt.is_loop(); });
  if (loops <= kMostLoops) find_in(device, row, found);
  return found;
}

int best_team_size(DeviceRegion& device) {
  const analysis::Facts& facts = device.facts;
  const std::vector<const Stmt*> nest = parallel_nest(device);
  const std::map<StmtId, Split> loops = find_team_loops(device, nest.back()->body);
  if (loops.empty()) return 0;
  Block rest = nest.back()->body;
  replace_stmts(rest, [&](Stmt stmt) {
    return stmt.kind == Kind::For && loops.contains(stmt.id) ? Block{} : Block{std::move(stmt)};
  });
  if (8 * work_of(facts, rest) > work_of(facts, nest.back()->body)) return 0;

  double rows = 1;
  for (const Stmt* loop : nest) rows *= static_cast<double>(expected_trips(facts, loop->id));
  const StmtId neighbours = (*std::ranges::min_element(nest, {}, [&](const Stmt* loop) {
                              return traffic_along(facts, loop->id);
                            }))->id;
  int64_t trips = 0;
  double waste_of_threads = 0;
  double waste_of_teams = 0;
  for (const auto& [id, split] : loops) {
    trips = std::max(trips, expected_trips(facts, id));
    waste_of_threads += waste_along(facts, neighbours, id);
    waste_of_teams += waste_along(facts, id, id);
  }
  const bool coalesces = 2 * waste_of_teams < waste_of_threads;
  if (trips < (coalesces ? 16 : 128) || (!coalesces && rows >= kEnoughThreads)) return 0;
  int size = !coalesces ? 4 : trips < 256 ? 8 : 32;
  const auto side_by_side = static_cast<double>(expected_trips(facts, nest.back()->id));
  while (size < 256 && 8 * size <= trips &&
         (rows * size < 2 * kEnoughThreads || side_by_side * size < 256))
    size *= 2;
  return size;
}

}  // namespace cyoffload::transform
