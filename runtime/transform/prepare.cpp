#include "transform/prepare.hpp"

#include "analysis/liveness.hpp"
#include "ir/text.hpp"
#include "ir/walk.hpp"
#include "transform/inductions.hpp"
#include "transform/results.hpp"
#include "transform/reuse.hpp"
#include "transform/simplify.hpp"

namespace cyoffload::transform {

using namespace ir;

namespace {

// Keeps the used items, and returns the new number of each.
template <class Item>
std::map<int, int> keep_only(std::vector<Item>& items, const std::set<int>& used) {
  std::vector<Item> kept;
  std::map<int, int> numbers;
  for (const int id : used) {
    numbers[id] = static_cast<int>(kept.size());
    kept.push_back(std::move(items[id]));
  }
  items = std::move(kept);
  return numbers;
}

void drop_unused_arrays(Region& region) {
  std::set<ArrayId> used;
  for_each_stmt(region.body, [&](const Stmt& stmt) {
    if (stmt.place.array >= 0) used.insert(stmt.place.array);
  });
  const std::map<int, int> numbers = keep_only(region.arrays, used);
  edit_stmts(region.body, [&](Stmt& stmt) {
    if (stmt.place.array >= 0) stmt.place.array = numbers.at(stmt.place.array);
  });
}

void edit_shapes(Region& region, const std::function<Expr(const Expr&)>& replace) {
  for (Array& array : region.arrays) {
    for (Expr& extent : array.extents) extent = replace(extent);
    for (Expr& stride : array.strides) stride = replace(stride);
  }
}

void drop_unused_variables(Region& region) {
  std::set<VarId> needed = analysis::live_into(region.body);
  edit_shapes(region, [&](const Expr& expr) {
    if (expr->op == Op::Variable) needed.insert(expr->id);
    return expr;
  });
  std::set<VarId> used = assigned_in(region.body);
  used.insert(needed.begin(), needed.end());
  for (const State& state : region.state) used.insert({state.var, state.incoming});
  for (const VarId id : used) {
    Variable& var = region.variables[id];
    var.in = var.out || (var.in && needed.contains(id));
  }
  const std::map<int, int> numbers = keep_only(region.variables, used);
  std::map<VarId, Expr> reads;
  for (const auto& [from, to] : numbers) reads[from] = region.read(to);
  for (Block* block : {&region.body, &region.merge}) {
    substitute(*block, reads);
    edit_stmts(*block, [&](Stmt& stmt) {
      if (stmt.assigns()) stmt.var = numbers.at(stmt.var);
    });
  }
  edit_shapes(region, [&](const Expr& expr) { return substitute(expr, reads); });
  for (State& state : region.state) {
    state.var = numbers.at(state.var);
    state.incoming = numbers.at(state.incoming);
  }
}

}  // namespace

Region prepare(Region region) {
  region = join_temporaries(simplify(reuse_values(simplify(std::move(region)))));
  return finalise(make_results_explicit(simplify(solve_inductions(std::move(region)))));
}

Region finalise(Region region) {
  drop_unused_arrays(region);
  drop_unused_variables(region);
  return parse(to_text(region));
}

}  // namespace cyoffload::transform
