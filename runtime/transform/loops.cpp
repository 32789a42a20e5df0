#include "transform/loops.hpp"

#include <algorithm>
#include <utility>

#include "ir/walk.hpp"

namespace cyoffload::transform {

using namespace ir;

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

Stmt if_long(Region& region, const Stmt& loop, int trips, Block when_long) {
  Block copy = duplicate(region, {loop});
  copy.front().id = kNoStmt;
  return branch(less(add(loop.operands[0], integer(trips)), loop.operands[1]), std::move(when_long),
                std::move(copy));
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

bool same_element(const Stmt& a, const Stmt& b) {
  return a.place.array == b.place.array && a.element == b.element &&
         same(a.place.offset, b.place.offset) &&
         std::ranges::equal(a.place.indexes, b.place.indexes, same);
}

bool mentions_any(const Expr& expr, const std::set<VarId>& variables) {
  if (expr->op == Op::Variable) return variables.contains(expr->id);
  return std::ranges::any_of(expr->operands,
                             [&](const Expr& e) { return mentions_any(e, variables); });
}

bool mentions_any(const Place& place, const std::set<VarId>& variables) {
  const auto mentions = [&](const Expr& expr) { return mentions_any(expr, variables); };
  return mentions(place.offset) || std::ranges::any_of(place.indexes, mentions);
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

}  // namespace cyoffload::transform
