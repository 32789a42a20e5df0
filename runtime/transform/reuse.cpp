// Value numbering: equal numbers mean equal values.
#include "transform/reuse.hpp"

#include <algorithm>
#include <bit>
#include <map>

#include "ir/walk.hpp"

namespace cyoffload::transform {

using namespace ir;

namespace {

using Number = int64_t;

class Numberer {
 public:
  explicit Numberer(const Region& region) : region_(region), of_variable_(region.variables.size()) {
    for (Number& number : of_variable_) number = next_++;
  }

  Block run(Block block) {
    const size_t passed_before = passed_.size();
    Block result;
    for (Stmt& stmt : block) {
      if (!is_passed_check(stmt)) result.push_back(step(std::move(stmt)));
    }
    passed_.resize(passed_before);
    return result;
  }

 private:
  Number interned(std::vector<Number> key) {
    const auto [entry, is_new] = numbers_.try_emplace(std::move(key), next_);
    if (is_new) ++next_;
    return entry->second;
  }

  Number number_of(const Expr& expr) {
    if (expr->op == Op::Variable) return of_variable_[expr->id];
    std::vector<Number> key{static_cast<int>(expr->op), static_cast<int>(expr->type.scalar),
                            std::bit_cast<int64_t>(expr->value),
                            reinterpret_cast<intptr_t>(expr->function)};
    for (const Expr& operand : expr->operands) key.push_back(number_of(operand));
    return interned(std::move(key));
  }

  Number number_of_load(const Stmt& stmt) {
    std::vector<Number> key{-1, memory_, stmt.place.array, static_cast<int>(stmt.element.scalar)};
    for_each_expr(stmt, [&](const Expr& expr) { key.push_back(number_of(expr)); });
    return interned(std::move(key));
  }

  // A guard that only corrects a variable, as wraparound does, is an assignment.
  static bool corrects(const Stmt& stmt) {
    return stmt.unlikely && stmt.body.size() == 1 && stmt.body[0].kind == Kind::Set;
  }

  bool is_passed_check(const Stmt& stmt) {
    return stmt.unlikely && std::ranges::count(passed_, number_of(stmt.operands[0])) > 0;
  }

  Stmt assigned(Stmt stmt, VarId var, Number number) {
    const auto holder = holders_.find(number);
    const bool held = holder != holders_.end() && of_variable_[holder->second] == number;
    const bool trivial = stmt.kind == Kind::Set && stmt.operands[0]->operands.empty();
    of_variable_[var] = number;
    if (!held) holders_[number] = var;
    if (!held || trivial) return stmt;
    Stmt copy = set(var, region_.read(holder->second));
    copy.line = stmt.line;
    return copy;
  }

  Stmt step(Stmt stmt) {
    const VarId var = corrects(stmt) ? stmt.body[0].var : stmt.var;
    if (stmt.kind == Kind::Set || stmt.kind == Kind::Load || corrects(stmt)) {
      const Number number =
          stmt.kind == Kind::Set ? number_of(stmt.operands[0])
          : stmt.kind == Kind::Load
              ? number_of_load(stmt)
              : number_of(select(stmt.operands[0], stmt.body[0].operands[0], region_.read(var)));
      return assigned(std::move(stmt), var, number);
    }
    if (stmt.writes_memory() || stmt.kind == Kind::Allocate) memory_ = next_++;
    const bool checks = stmt.unlikely && !stmt.body.empty() && stmt.body.back().kind == Kind::Fail;
    const Number condition = checks ? number_of(stmt.operands[0]) : -1;
    for (Block* part : {&stmt.body, &stmt.otherwise}) {
      if (stmt.is_loop()) forget(*part);
      *part = run(std::move(*part));
      forget(*part);
    }
    if (checks &&
        !any_stmt(stmt.body, [](const Stmt& inner) { return inner.kind == Kind::Exit; })) {
      if (passed_.size() < kMaxPassed) passed_.push_back(condition);
    }
    return stmt;
  }

  void forget(const Block& block) {
    for_each_stmt(block, [this](const Stmt& stmt) {
      if (stmt.assigns()) of_variable_[stmt.var] = next_++;
      if (stmt.writes_memory()) memory_ = next_++;
    });
  }

  static constexpr size_t kMaxPassed = 256;

  const Region& region_;
  std::vector<Number> of_variable_;
  std::map<std::vector<Number>, Number> numbers_;
  std::map<Number, VarId> holders_;
  std::vector<Number> passed_;  // Conditions that are false here.
  Number next_ = 0;
  Number memory_ = -1;  // Changes at each write.
};

}  // namespace

Region reuse_values(Region region) {
  Block body = Numberer(region).run(region.body);
  region.body = std::move(body);
  return region;
}

}  // namespace cyoffload::transform
