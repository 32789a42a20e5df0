#include "transform/columns.hpp"

#include <algorithm>

#include "analysis/liveness.hpp"
#include "ir/walk.hpp"
#include "transform/closed_forms.hpp"

namespace cyoffload::transform {

using namespace ir;
using analysis::Facts;

namespace {

constexpr int kFewestColumns = 16;

// For each write, the innermost loop that moves it. Empty if a write has none.
std::set<StmtId> column_loops(const Facts& facts) {
  std::set<StmtId> loops;
  for (const analysis::Access& access : facts.accesses) {
    if (!access.stmt->writes_memory()) continue;
    const auto moves = std::find_if(
        access.loops.rbegin(), access.loops.rend() - 1,
        [&](StmtId loop) { return access.address.factor_of(facts.stmts[loop].counter) != 0; });
    if (moves == access.loops.rend() - 1) return {};
    loops.insert(*moves);
  }
  return loops;
}

// Otherwise the loop can join the grid where it is.
bool lies_in_a_sum(StmtId loop, const Facts& facts) {
  return any_stmt(facts.region->loop().body, [&](const Stmt& outer) {
    return outer.is_loop() && find_stmt(outer.body, loop) != nullptr &&
           independence(facts, outer) != analysis::Verdict::Independent;
  });
}

// Whether each column may repeat for itself what lies outside the column loops.
bool rest_is_repeatable(const Block& block, const std::set<StmtId>& columns, const Facts& facts) {
  const Region& region = *facts.region;
  const auto is_column_loop = [&](const Stmt& stmt) { return columns.contains(stmt.id); };
  return std::ranges::all_of(block, [&](const Stmt& stmt) {
    if (is_column_loop(stmt)) {
      const bool exits =
          any_stmt(stmt.body, [](const Stmt& inner) { return inner.kind == Kind::Exit; }) &&
          escapes(stmt.body);
      return !exits && !any_stmt(stmt.body, is_column_loop) &&
             facts.stmts[stmt.id].carried.empty() && analysis::live_out_of(region, stmt).empty();
    }
    const bool sees_writes = stmt.touches_memory() && (facts.arrays[stmt.place.array].written ||
                                                       facts.arrays[stmt.place.array].aliased);

    const bool is_costly = stmt.is_loop() && !any_stmt(stmt.body, is_column_loop);
    return !sees_writes && !region.assigns_state(stmt) && !is_costly &&
           stmt.kind != Kind::Allocate && rest_is_repeatable(stmt.body, columns, facts) &&
           rest_is_repeatable(stmt.otherwise, columns, facts);
  });
}

// The bounds that the loops share, if they are the same throughout an iteration.
std::vector<Expr> common_bounds(const std::set<StmtId>& loops, const Facts& facts) {
  const ClosedForms forms(*facts.region);
  const analysis::Range trips = facts.stmts[*loops.begin()].trips;
  std::vector<Expr> bounds = forms.of(*loops.begin());
  bool fit = trips.single() && trips.low >= kFewestColumns;
  for_each_read({.operands = bounds}, [&](VarId id) { fit &= facts.region->variables[id].in; });
  for (const StmtId loop : loops) {
    const std::vector<Expr> own = forms.of(loop);
    fit = fit && !own.empty() && !bounds.empty() && facts.stmts[loop].trips == trips &&
          same(own[0], bounds[0]) && same(own[2], bounds[2]);
  }
  return fit ? bounds : std::vector<Expr>();
}

std::vector<Value> arguments_of(const Facts& facts) {
  std::vector<Value> arguments(facts.slots.count);
  for (size_t id = 0; id < facts.values.size(); ++id) {
    if (const int slot = facts.slots.of_variable[id]; slot >= 0) arguments[slot] = facts.values[id];
  }
  for (size_t id = 0; id < facts.arrays.size(); ++id) {
    if (const int slot = facts.slots.of_array[id]; slot >= 0)
      arguments[slot].p = facts.arrays[id].data;
  }
  return arguments;
}

}  // namespace

std::unique_ptr<Restructured> pull_out_columns(const Facts& facts) {
  const std::set<StmtId> loops = column_loops(facts);
  if (loops.empty() || (loops.size() == 1 && !lies_in_a_sum(*loops.begin(), facts))) return nullptr;
  const std::vector<Expr> bounds = common_bounds(loops, facts);
  if (bounds.empty() || !rest_is_repeatable(facts.region->loop().body, loops, facts))
    return nullptr;

  auto result = std::make_unique<Restructured>(Restructured{*facts.region, {}});
  Region& region = result->region;
  const VarId column = region.add_variable("column", kI64);
  Block& body = region.loop().body;
  replace_stmts(body, [&](Stmt stmt) -> Block {
    if (!loops.contains(stmt.id)) return {std::move(stmt)};
    substitute(stmt.body, {{stmt.var, region.read(column)}});
    return std::move(stmt.body);
  });
  body = {for_loop(column, bounds[0], bounds[1], bounds[2], std::move(body))};
  region.statement_count = 0;
  edit_stmts(region.body, [&](Stmt& stmt) { stmt.id = region.statement_count++; });
  result->facts = analysis::analyse(region, arguments_of(facts).data(), facts.observed);
  const auto sharing = &analysis::ArrayFacts::sharing;
  const bool independent =
      std::ranges::equal(facts.arrays, result->facts.arrays, {}, sharing, sharing) &&
      independence(result->facts, body[0]) == analysis::Verdict::Independent;
  return independent ? std::move(result) : nullptr;
}

}  // namespace cyoffload::transform
