#include "transform/records.hpp"

#include <algorithm>
#include <map>

#include "ir/walk.hpp"

namespace cyoffload::transform {

using namespace ir;

namespace {

constexpr int kMostFollowedCopies = 8;

bool is_ordering(const Expr& expr) { return expr->op >= Op::Lt && expr->op <= Op::Ge; }

Op opposite(Op op) {
  return op == Op::Lt ? Op::Ge : op == Op::Ge ? Op::Lt : op == Op::Le ? Op::Gt : Op::Le;
}

bool calls(const Expr& expr, std::string_view name) {
  return expr->op == Op::Call && expr->function == find_math_function(name);
}

class Speller {
 public:
  Speller(Region& region, VarId id) : region_(region), var_(region.read(id)) {
    for_each_stmt(region.body, [&](const Stmt& stmt) {
      if (!stmt.assigns()) return;
      const auto [entry, is_first] = sole_values_.try_emplace(stmt.var);
      const bool is_sole = is_first && stmt.kind == Kind::Set && !region.variables[stmt.var].in;
      entry->second = is_sole ? stmt.operands[0] : nullptr;
    });
  }

  Block spell(Stmt stmt) {
    if (stmt.kind == Kind::If) stmt.operands[0] = comparison(stmt.operands[0]);
    if (stmt.kind != Kind::Set || stmt.var != var_->id || !mentions(stmt.operands[0], stmt.var))
      return {std::move(stmt)};
    const Expr value = stmt.operands[0] = without_promotion(stmt.operands[0]);
    const std::vector<Expr>& operands = value->operands;
    if (value->op == Op::Select && same(operands[2], var_))
      return {assignment(operands[0], operands[1])};
    if (value->op == Op::Select && same(operands[1], var_))
      return {assignment(negated(operands[0]), operands[2])};
    if ((value->op != Op::Min && value->op != Op::Max) || !same(operands[0], var_))
      return {std::move(stmt)};
    const Expr candidate = region_.fresh("candidate", var_->type);
    return {set(candidate->id, operands[1]),
            assignment(binary(value->op == Op::Min ? Op::Lt : Op::Gt, candidate, var_), candidate)};
  }

 private:
  // Whether the variable's type holds every value that it can have.
  bool fits(const Expr& expr, int copies = 0) const {
    if (expr->type == var_->type || keeps_value(expr->type, var_->type)) return true;
    if (expr->op == Op::Variable) {
      const auto sole = sole_values_.find(expr->id);
      return copies < kMostFollowedCopies && sole != sole_values_.end() && sole->second &&
             fits(sole->second, copies + 1);
    }
    const bool is_promotion =
        expr->op == Op::Cast && keeps_value(expr->operands[0]->type, expr->type);
    return (is_promotion || calls(expr, "fabs")) && fits(expr->operands[0], copies);
  }

  bool operands_fit(const Expr& expr) const {
    return std::ranges::all_of(expr->operands, [&](const Expr& operand) { return fits(operand); });
  }

  Expr narrowed(const Expr& expr, int operand) const {
    return cast(var_->type, expr->operands[operand]);
  }

  Expr without_promotion(const Expr& value) const {
    if (value->op != Op::Cast) return value;
    const Expr& wide = value->operands[0];
    if (wide->op == Op::Select)
      return select(wide->operands[0], narrowed(wide, 1), narrowed(wide, 2));
    if (!keeps_value(var_->type, wide->type) || !operands_fit(wide)) return value;
    if (wide->op == Op::Min || wide->op == Op::Max)
      return binary(wide->op, narrowed(wide, 0), narrowed(wide, 1));
    if (calls(wide, "fmin") || calls(wide, "fmax"))
      return call(*wide->function, {narrowed(wide, 0), narrowed(wide, 1)});
    return value;
  }

  // A NaN fails a comparison and its opposite alike, so floats keep their negation.
  Expr comparison(const Expr& condition) const {
    const bool is_negated = condition->op == Op::Not;
    const Expr& test = is_negated ? condition->operands[0] : condition;
    if (!is_ordering(test) || !mentions(test, var_->id) || !operands_fit(test) ||
        (is_negated && var_->type.is_float()))
      return condition;
    return binary(is_negated ? opposite(test->op) : test->op, narrowed(test, 0), narrowed(test, 1));
  }

  Stmt assignment(const Expr& condition, const Expr& value) const {
    return branch(comparison(condition), {set(var_->id, value)});
  }

  Region& region_;
  Expr var_;
  std::map<VarId, Expr> sole_values_;  // Null for a variable that has several.
};

}  // namespace

void spell_records_alike(Region& region, VarId id) {
  if (region.variables[id].type.is_bool()) return;
  Speller speller(region, id);
  replace_stmts(region.body, [&](Stmt stmt) { return speller.spell(std::move(stmt)); });
}

}  // namespace cyoffload::transform
