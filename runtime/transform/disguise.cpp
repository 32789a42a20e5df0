#include "transform/disguise.hpp"

#include <algorithm>
#include <cmath>

#include "ir/walk.hpp"
#include "transform/group_reduce.hpp"

namespace cyoffload::transform {

using namespace ir;

namespace {

class Disguiser {
 public:
  explicit Disguiser(DeviceRegion& device)
      : zero_(device.pass_fact("zero", 0)), region_(device.region) {}

  void run() {
    for (size_t known = -1; known != narrowed_.size() + negated_.size();) {
      known = narrowed_.size() + negated_.size();
      for_each_stmt(region_.body, [&](const Stmt& stmt) {
        if (stmt.kind != Kind::Set) return;
        if (is_narrowed(stmt.operands[0])) narrowed_.insert(stmt.var);
        if (is_negated(stmt.operands[0])) negated_.insert(stmt.var);
      });
    }
    const auto replace = [&](const Expr& node) { return disguised(node); };
    rewrite(region_.body, replace);
  }

 private:
  // Whether it may be the low part of 64 bits, as every short argument is.
  bool is_narrowed(const Expr& expr) const {
    if (!expr->type.is_integer()) return false;
    const bool is_short = expr->type.bytes() < 8;
    const std::vector<Expr>& parts = expr->operands;
    switch (expr->op) {
      case Op::Variable:
        return narrowed_.contains(expr->id) || (is_short && region_.variables[expr->id].in);
      case Op::Cast:
        return is_narrowed(parts[0]) ||
               (is_short && parts[0]->type.is_integer() && parts[0]->type.bytes() == 8);
      case Op::Select:
      case Op::Min:
      case Op::Max:
        return std::ranges::any_of(parts, [&](const Expr& part) { return is_narrowed(part); });
      default:
        return false;
    }
  }

  // Whether a compiler may find it to be another integer's negative.
  bool is_negated(const Expr& expr) const {
    if (!expr->type.is_integer()) return false;
    const std::vector<Expr>& parts = expr->operands;
    const auto is_constant = [](const Expr& part) { return as_integer(part).has_value(); };
    const auto is_negative = [](const Expr& part) { return as_integer(part).value_or(0) < 0; };
    switch (expr->op) {
      case Op::Variable:
        return negated_.contains(expr->id);
      case Op::Cast:
        return is_negated(parts[0]);
      case Op::Neg:
      case Op::Not:
        return true;
      case Op::Sub:
        return !is_constant(parts[1]) || is_negated(parts[0]);
      case Op::Mul:
      case Op::Div:
        return std::ranges::any_of(parts, is_negative);
      case Op::Add:
        return std::ranges::any_of(parts, is_constant) &&
               (is_negated(parts[0]) || is_negated(parts[1]));
      default:
        return false;
    }
  }

  Expr hidden(const Expr& value) const { return binary(Op::Xor, value, cast(value->type, zero_)); }

  Expr disguised(const Expr& node) const {
    if (node->op == Op::Constant && node->type.is_float() && node->value.f == 0) {
      const Expr zero = from_slot(node->type, zero_);
      return std::signbit(node->value.f) ? unary(Op::Neg, zero) : zero;
    }
    const bool orders = node->op == Op::Min || node->op == Op::Max ||
                        (is_comparison(node->op) && node->op != Op::Eq && node->op != Op::Ne);
    const auto is_suspect = [&](const Expr& part) { return as_integer(part) || is_narrowed(part); };
    if (!orders) return node;
    std::vector<Expr> parts = node->operands;
    if (std::ranges::all_of(parts, is_suspect)) {
      Expr& part = parts[as_integer(parts[0]) ? 1 : 0];
      part = hidden(part);
    }
    for (Expr& part : parts) part = is_negated(part) ? hidden(part) : part;
    return with_operands(node, std::move(parts));
  }

  const Expr zero_;
  Region& region_;
  std::set<VarId> narrowed_, negated_;
};

}  // namespace

void disguise_extrema(DeviceRegion& device) { Disguiser(device).run(); }

}  // namespace cyoffload::transform
