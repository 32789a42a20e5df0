#include "transform/simd/loops.hpp"

#include <algorithm>
#include <utility>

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

const Stmt* find_loop(const Block& block, StmtId id) {
  const Stmt* found = nullptr;
  any_stmt(block, [&](const Stmt& stmt) {
    if (stmt.kind == Kind::For && stmt.id == id) found = &stmt;
    return found != nullptr;
  });
  return found;
}

Stmt* find_loop(Block& block, StmtId id) {
  return const_cast<Stmt*>(find_loop(std::as_const(block), id));
}

void replace_loop(Block& block, StmtId id, const std::function<Block(Stmt)>& replace) {
  replace_stmts(block, [&](Stmt stmt) -> Block {
    return stmt.kind == Kind::For && stmt.id == id ? replace(std::move(stmt))
                                                   : Block{std::move(stmt)};
  });
}

std::set<VarId> changed_by(const Stmt& loop) {
  std::set<VarId> changed = assigned_in(loop.body);
  if (loop.kind == Kind::For) changed.insert(loop.var);
  return changed;
}

bool leaves_early(Block body) {
  replace_stmts(
      body, [](Stmt stmt) { return stmt.kind == Kind::Fail ? Block{} : Block{std::move(stmt)}; });
  return escapes(body);
}

bool reads_variable(const Stmt& stmt, VarId id) {
  bool found = false;
  for_each_read(stmt, [&](VarId read) { found |= read == id; });
  return found;
}

bool uses_variable(const Stmt& stmt, VarId id) {
  return (stmt.assigns() && stmt.var == id) || reads_variable(stmt, id);
}

bool mentions_any(const Expr& expr, const std::set<VarId>& variables) {
  if (expr->op == Op::Variable) return variables.contains(expr->id);
  return std::ranges::any_of(expr->operands,
                             [&](const Expr& e) { return mentions_any(e, variables); });
}

bool has_loop(const Block& block) { return any_stmt(block, &Stmt::is_loop); }

std::set<ArrayId> written_in(const Block& block) {
  std::set<ArrayId> written;
  for_each_stmt(block, [&](const Stmt& stmt) {
    if (stmt.writes_memory()) written.insert(stmt.place.array);
  });
  return written;
}

bool may_trap(const Expr& expr) {
  const bool divides = (expr->op == Op::Div || expr->op == Op::Rem) && expr->type.is_integer();
  return (divides && as_integer(expr->operands[1]).value_or(0) <= 0) ||
         std::ranges::any_of(expr->operands, may_trap);
}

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
