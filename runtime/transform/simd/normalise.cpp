#include "transform/simd/normalise.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "analysis/liveness.hpp"
#include "ir/walk.hpp"

namespace cyoffload::transform {

using namespace ir;

namespace {

constexpr int kMostInlinedNodes = 16;

// `stable` variables keep their value for the rest of the block.
void inline_in(Block& block, const std::map<VarId, int>& assignments, std::set<VarId> stable,
               std::map<VarId, Expr> values) {
  const auto inlined = [&](const Expr& expr) { return substitute(expr, values); };
  for (Stmt& stmt : block) {
    for (Expr& index : stmt.place.indexes) index = inlined(index);
    if (stmt.place.offset) stmt.place.offset = inlined(stmt.place.offset);
    if (stmt.kind == Kind::For)
      std::ranges::transform(stmt.operands, stmt.operands.begin(), inlined);
    if (stmt.assigns() && assignments.at(stmt.var) == 1) stable.insert(stmt.var);
    if (stmt.kind == Kind::Set && stable.contains(stmt.var) &&
        stmt.operands[0]->type.is_integer()) {
      const Expr value = inlined(stmt.operands[0]);
      int nodes = 0;
      bool fits = !mentions(value, stmt.var);
      for_each_node(value, [&](const Expr& node) {
        fits &= ++nodes <= kMostInlinedNodes && node->type.is_integer() && node->op != Op::Div &&
                node->op != Op::Rem &&
                (node->op != Op::Variable || stable.contains(node->id) ||
                 !assignments.contains(node->id));
      });
      if (fits) values[stmt.var] = value;
    }
    if (!stmt.body.empty()) inline_in(stmt.body, assignments, stable, values);
    if (!stmt.otherwise.empty()) inline_in(stmt.otherwise, assignments, stable, values);
  }
}

}  // namespace

Region normalise_steps(Region region) {
  replace_stmts(region.body, [&](Stmt stmt) -> Block {
    if (stmt.kind != Kind::For || as_integer(stmt.operands[2]) == 1) return {std::move(stmt)};
    const VarId first = region.add_variable("first", kI64),
                trip = region.add_variable("trip", kI64);
    const Expr begin = stmt.operands[0], step = stmt.operands[2];
    const Expr span = add(sub(stmt.operands[1], begin), sub(step, integer(1)));
    stmt.body.insert(stmt.body.begin(),
                     set(stmt.var, add(region.read(first), mul(region.read(trip), step))));
    stmt.var = trip;
    stmt.operands = {integer(0), binary(Op::Div, span, step), integer(1)};
    return {set(first, begin), std::move(stmt)};
  });
  return region;
}

Region inline_indexes(Region region) {
  std::map<VarId, int> assignments;
  for_each_stmt(region.body, [&](const Stmt& stmt) {
    if (stmt.assigns()) ++assignments[stmt.var];
  });
  inline_in(region.body, assignments, {}, {});
  analysis::drop_dead_code(region);
  return region;
}

}  // namespace cyoffload::transform
