// How far apart two indexes or offsets are, judged by their text.
#pragma once

#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

#include "ir/expr.hpp"

namespace cyoffload::transform {

// A sum of multiples of expressions. It wraps, as 64-bit arithmetic does.
class Sum {
 public:
  void add(const ir::Expr& expr, uint64_t factor) {
    const std::vector<ir::Expr>& parts = expr->operands;
    if (const auto value = as_integer(expr)) {
      constant_ += factor * *value;
    } else if (expr->op == ir::Op::Add || expr->op == ir::Op::Sub) {
      add(parts[0], factor);
      add(parts[1], expr->op == ir::Op::Add ? factor : -factor);
    } else if (expr->op == ir::Op::Mul && as_integer(parts[1])) {
      add(parts[0], factor * *as_integer(parts[1]));
    } else {
      auto term = std::ranges::find_if(terms_, [&](auto& each) { return same(each.first, expr); });
      (term == terms_.end() ? terms_.emplace_back(expr, 0) : *term).second += factor;
    }
  }

  std::optional<int64_t> as_constant() const {
    const bool cancel = std::ranges::all_of(terms_, [](auto& term) { return !term.second; });
    return cancel ? std::optional(static_cast<int64_t>(constant_)) : std::nullopt;
  }

 private:
  std::vector<std::pair<ir::Expr, uint64_t>> terms_;
  uint64_t constant_ = 0;
};

// `to - from`, if that is a constant.
inline std::optional<int64_t> constant_distance(const ir::Expr& from, const ir::Expr& to) {
  Sum difference;
  difference.add(to, 1);
  difference.add(from, -1);
  return difference.as_constant();
}

}  // namespace cyoffload::transform
