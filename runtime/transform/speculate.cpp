#include "transform/speculate.hpp"

#include <algorithm>

#include "ir/walk.hpp"
#include "transform/simplify.hpp"

namespace cyoffload::transform {

using namespace ir;
using analysis::Assumptions;
using analysis::Facts;
using analysis::StmtFacts;

namespace {

void drop_decided(Region& region, const Facts& facts, Assumptions& assumptions,
                  const std::set<StmtId>& kept) {
  const StmtId outermost = region.loop().id;
  replace_stmts(region.body, [&](Stmt stmt) -> Block {
    if (stmt.id == kNoStmt || stmt.id == outermost || kept.contains(stmt.id))
      return {std::move(stmt)};
    const StmtFacts& about = facts.stmts[stmt.id];
    if (facts.at_launch && !about.reached) return {};
    if (stmt.kind != Kind::If) return {std::move(stmt)};
    if (facts.at_launch && !about.may_skip) return std::move(stmt.body);
    const bool expected_away = !facts.at_launch && stmt.unlikely && about.reached &&
                               about.may_skip && (!about.from_data || !about.may_take);
    if (facts.at_launch ? about.may_take : !expected_away) return {std::move(stmt)};
    assumptions.never_taken.insert(stmt.id);
    return std::move(stmt.otherwise);
  });
}

bool is_narrow(Type type) { return type.is_integer() && type.bytes() < 8; }

// Narrow arithmetic wraps, so compilers cannot step an address that it feeds, nor can lanes be
// seen to be adjacent. Where it never wraps it is done in 64 bits.
class IndexWidener {
 public:
  IndexWidener(Region& region, const Facts& facts, Assumptions& assumptions)
      : region_(region), facts_(facts), assumptions_(assumptions) {}

  void run() {
    choose_variables();
    edit_stmts(region_.body, [this](Stmt& stmt) { widen(stmt); });
  }

 private:
  bool is_exact(const Stmt& stmt) const {
    if (stmt.id == kNoStmt) return false;
    const StmtFacts& about = facts_.stmts[stmt.id];
    return about.reached && about.exact && (facts_.at_launch || !about.from_data);
  }

  void choose_variables() {
    std::vector<VarId> pending;
    std::map<VarId, std::vector<const Stmt*>> assignments;
    for_each_stmt(region_.body, [&](const Stmt& stmt) {
      if (stmt.assigns()) assignments[stmt.var].push_back(&stmt);
      Stmt addressing{.place = stmt.place};
      if (stmt.kind == Kind::For) addressing.operands = stmt.operands;
      for_each_read(addressing, [&](VarId id) { pending.push_back(id); });
    });
    for (const State& state : region_.state) assignments.erase(state.var);
    while (!pending.empty()) {
      const auto entry = assignments.extract(pending.back());
      pending.pop_back();
      if (entry.empty() || region_.variables[entry.key()].in) continue;
      const bool computed = std::ranges::all_of(entry.mapped(), [&](const Stmt* stmt) {
        return stmt->kind == Kind::Set && is_exact(*stmt);
      });
      if (!computed) continue;
      for (const Stmt* stmt : entry.mapped()) {
        for_each_read(*stmt, [&](VarId id) { pending.push_back(id); });
        feeds_index_.insert(stmt->id);
      }
      const Variable narrow = region_.variables[entry.key()];
      if (is_narrow(narrow.type)) wide_[entry.key()] = region_.add_variable(narrow.name, kI64);
    }
  }

  Expr widened(const Expr& expr) const {
    if (expr->op == Op::Variable && wide_.contains(expr->id))
      return region_.read(wide_.at(expr->id));
    if (expr->op == Op::Cast && expr->operands[0]->type.is_integer())
      return widened(expr->operands[0]);
    if (expr->op == Op::Neg) return unary(Op::Neg, widened(expr->operands[0]));
    if (expr->op == Op::Add || expr->op == Op::Sub || expr->op == Op::Mul) {
      return binary(expr->op, widened(expr->operands[0]), widened(expr->operands[1]));
    }
    return cast(kI64, expr);
  }

  // A widened variable's value still fits its old type.
  Expr renamed(const Expr& expr) const {
    const bool extends = expr->op == Op::Cast && expr->type.is_integer() && expr->type.bytes() == 8;
    const Expr& inner = extends ? expr->operands[0] : expr;
    if (inner->op == Op::Variable && wide_.contains(inner->id))
      return cast(expr->type, region_.read(wide_.at(inner->id)));
    std::vector<Expr> operands;
    for (const Expr& operand : expr->operands) operands.push_back(renamed(operand));
    return with_operands(expr, std::move(operands));
  }

  void widen(Stmt& stmt) {
    const auto rewrite_index = [&](Expr& index) {
      if (!index || !is_exact(stmt)) return;
      const Expr wide = widened(index);
      if (same(wide, index)) return;
      index = wide;
      assumptions_.exact.insert(stmt.id);
    };
    std::ranges::for_each(stmt.place.indexes, rewrite_index);
    rewrite_index(stmt.place.offset);
    const bool is_widened = stmt.kind == Kind::Set && wide_.contains(stmt.var);
    const bool sets_index =
        stmt.kind == Kind::Set && feeds_index_.contains(stmt.id) && stmt.operands[0]->type == kI64;
    if (stmt.kind == Kind::For || is_widened || sets_index)
      std::ranges::for_each(stmt.operands, rewrite_index);
    if (is_widened) stmt.var = wide_.at(stmt.var);
    edit_exprs(stmt, [this](const Expr& expr) { return renamed(expr); });
  }

  Region& region_;
  const Facts& facts_;
  Assumptions& assumptions_;
  std::map<VarId, VarId> wide_;
  std::set<StmtId> feeds_index_;
};

}  // namespace

Region speculate(Region region, const Facts& facts, Assumptions& assumptions,
                 const std::set<StmtId>& kept_guards) {
  drop_decided(region, facts, assumptions, kept_guards);
  IndexWidener(region, facts, assumptions).run();
  return simplify(std::move(region));
}

Region specialise(Region region, const std::map<VarId, int64_t>& values) {
  std::map<VarId, Expr> constants;
  for (const auto& [id, value] : values) constants[id] = integer(value, region.variables[id].type);
  substitute(region.body, constants);
  for (Array& array : region.arrays) {
    for (Expr& extent : array.extents) extent = substitute(extent, constants);
    for (Expr& stride : array.strides) stride = substitute(stride, constants);
  }
  return region;
}

}  // namespace cyoffload::transform
