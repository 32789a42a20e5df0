#include "analysis/failures.hpp"

#include <algorithm>
#include <array>
#include <optional>
#include <vector>

#include "ir/evaluate.hpp"
#include "ir/walk.hpp"

namespace cyoffload::analysis {

using namespace ir;

namespace {

class Search {
 public:
  Search(const Facts& facts, const Value* arguments)
      : facts_(facts), known_(facts.region->variables.size()), assignments_(known_.size()) {
    for_each_stmt(facts.region->body, [&](const Stmt& stmt) {
      if (stmt.assigns()) ++assignments_[stmt.var];
    });
    for (VarId id = 0; id < std::ssize(known_); ++id) {
      if (facts.region->variables[id].in && assignments_[id] == 0)
        known_[id] = arguments[facts.slots.of_variable[id]];
    }
  }

  bool may_fail(const Block& block) {
    const bool found = std::ranges::any_of(block, [&](const Stmt& stmt) { return may_fail(stmt); });
    // Code after the block may be reached without it.
    for (const Stmt& stmt : block) {
      if (stmt.assigns()) known_[stmt.var].reset();
    }
    return found;
  }

 private:
  bool may_fail(const Stmt& stmt) {
    if (stmt.kind == Kind::Fail) return facts_.stmts[stmt.id].reached;
    if (stmt.kind == Kind::Set && assignments_[stmt.var] == 1)
      known_[stmt.var] = value_of(stmt.operands[0]);
    if (const auto taken = stmt.kind == Kind::If ? value_of(stmt.operands[0]) : std::nullopt)
      return may_fail(taken->i ? stmt.body : stmt.otherwise);
    return may_fail(stmt.body) || may_fail(stmt.otherwise);
  }

  // Nothing unless it is the same in every iteration, and on every device.
  std::optional<Value> value_of(const Expr& expr) const {
    if (expr->op == Op::Variable) return known_[expr->id];
    if (expr->op == Op::Constant) return expr->value;
    std::array<Value, 3> operands{};
    for (size_t k = 0; k < expr->operands.size(); ++k) {
      const std::optional<Value> operand = value_of(expr->operands[k]);
      if (!operand) return std::nullopt;
      operands.at(k) = *operand;
    }
    return ir::apply(*expr, std::span(operands).first(expr->operands.size()));
  }

  const Facts& facts_;
  std::vector<std::optional<Value>> known_;  // By VarId.
  std::vector<int> assignments_;
};

}  // namespace

bool may_fail_with(const Facts& facts, const Value* arguments) {
  // A device may then round in its own way.
  return facts.region->fastmath || Search(facts, arguments).may_fail(facts.region->body);
}

}  // namespace cyoffload::analysis
