#include "ir/expr.hpp"

#include <algorithm>
#include <array>
#include <bit>

#include "ir/evaluate.hpp"

namespace cyoffload::ir {
namespace {

constexpr std::string_view kOpNames[] = {
    "constant", "variable", "cast", "bitcast", "neg",      "not", "popcount", "add",
    "sub",      "mul",      "div",  "rem",     "and",      "or",  "xor",      "shl",
    "shr",      "min",      "max",  "eq",      "ne",       "lt",  "le",       "gt",
    "ge",       "select",   "call", "address", "intrinsic"};

bool is_constant(const Expr& expr) { return expr->op == Op::Constant; }

Expr folded(Node node) {
  std::array<Value, 3> values{};
  if (node.type.lanes == 1 && std::ranges::all_of(node.operands, is_constant)) {
    std::ranges::transform(node.operands, values.begin(), [](const Expr& e) { return e->value; });
    if (const auto value = ir::apply(node, values)) return constant(node.type, *value);
  }
  return std::make_shared<const Node>(std::move(node));
}

// For integers and bools: the result when `known` is one operand of a commutative operation.
Expr with_known_operand(Op op, const Expr& other, const Expr& known) {
  const auto value = as_integer(known);
  if (!value) return nullptr;
  const bool is_true = known->type.is_bool() && *value == 1;
  if (*value == 0 && (op == Op::Add || op == Op::Or || op == Op::Xor)) return other;
  if (*value == 0 && (op == Op::Mul || op == Op::And)) return known;
  if ((*value == 1 && op == Op::Mul) || (is_true && op == Op::And)) return other;
  return is_true && op == Op::Or ? known : nullptr;
}

// A comparison of a bool that was cast to an integer, with 0.
Expr truth_test(Op op, const Expr& left, const Expr& right) {
  if (left->op != Op::Cast || !left->operands[0]->type.is_bool() || as_integer(right) != 0) {
    return nullptr;
  }
  return op == Op::Ne ? left->operands[0] : op == Op::Eq ? negated(left->operands[0]) : nullptr;
}

}  // namespace

bool keeps_value(Type from, Type to) {
  if (from.is_bool()) return true;
  if (from.is_float() || to.is_float())
    return from.scalar == Scalar::F32 && to.scalar == Scalar::F64;
  return to.bytes() > from.bytes() && (to.is_signed() || from.is_unsigned());
}

std::string_view name_of(Op op) { return kOpNames[static_cast<int>(op)]; }

std::optional<Op> op_named(std::string_view name) {
  const auto* found = std::ranges::find(kOpNames, name);
  if (found == std::end(kOpNames)) return std::nullopt;
  return static_cast<Op>(found - std::begin(kOpNames));
}

Expr constant(Type type, Value value) {
  return std::make_shared<const Node>(
      Node{.op = Op::Constant, .type = type, .value = narrowed(type, value)});
}

Expr integer(int64_t value, Type type) { return constant(type, {.i = value}); }
Expr real(double value, Type type) { return constant(type, {.f = value}); }
Expr boolean(bool value) { return integer(value ? 1 : 0, kBool); }

Expr variable(VarId id, Type type) {
  return std::make_shared<const Node>(Node{.op = Op::Variable, .type = type, .id = id});
}

Expr cast(Type type, Expr operand) {
  if (operand->type == type) return operand;
  if (operand->op == Op::Cast) {
    const Expr& inner = operand->operands[0];
    const bool stays_integer = !inner->type.is_float() && type.is_integer();
    if (keeps_value(inner->type, operand->type) && (inner->type == type || stays_integer)) {
      return cast(type, inner);
    }
  }
  return folded({.op = Op::Cast, .type = type, .operands = {std::move(operand)}});
}

Expr bitcast(Type type, Expr operand) {
  if (operand->type == type) return operand;
  return folded({.op = Op::Bitcast, .type = type, .operands = {std::move(operand)}});
}

Expr unary(Op op, Expr operand) {
  if (op == Op::Not && operand->op == Op::Not) return operand->operands[0];
  const Type type = operand->type;
  return folded({.op = op, .type = type, .operands = {std::move(operand)}});
}

Expr binary(Op op, Expr left, Expr right) {
  if (!left->type.is_float()) {
    if (Expr result = with_known_operand(op, left, right)) return result;
    if (Expr result = with_known_operand(op, right, left)) return result;
    if (Expr result = truth_test(op, left, right)) return result;
    const auto known = as_integer(right);
    if (known == 0 && (op == Op::Sub || op == Op::Shl || op == Op::Shr)) return left;
    if (known == 1 && op == Op::Div) return left;
  }
  const Type type = is_comparison(op) ? kBool.with_lanes(left->type.lanes) : left->type;
  return folded({.op = op, .type = type, .operands = {std::move(left), std::move(right)}});
}

Expr select(Expr condition, Expr if_true, Expr if_false) {
  if (const auto known = as_integer(condition)) return *known != 0 ? if_true : if_false;
  if (same(if_true, if_false)) return if_true;
  const Type type = if_true->type;
  return folded({.op = Op::Select,
                 .type = type,
                 .operands = {std::move(condition), std::move(if_true), std::move(if_false)}});
}

Expr call(const MathFunction& function, std::vector<Expr> operands) {
  const Type type = operands[0]->type;
  // C compilers make the same replacements in the original loop.
  if (function.name == "pow" && is_constant(operands[1])) {
    const double exponent = operands[1]->value.f;
    if (exponent == 1) return operands[0];
    if (exponent == 2) return mul(operands[0], operands[0]);
    if (exponent == -1) return binary(Op::Div, real(1, type), operands[0]);
  }
  return folded(
      {.op = Op::Call, .type = type, .operands = std::move(operands), .function = &function});
}

Expr address(ArrayId array, Expr bytes) {
  return std::make_shared<const Node>(
      Node{.op = Op::Address, .type = kU64, .operands = {std::move(bytes)}, .id = array});
}

Expr intrinsic(std::string name, Type type, std::vector<Expr> operands) {
  return std::make_shared<const Node>(Node{
      .op = Op::Intrinsic, .type = type, .operands = std::move(operands), .name = std::move(name)});
}

Expr with_operands(const Expr& expr, std::vector<Expr> operands) {
  if (operands == expr->operands) return expr;
  const Type type = expr->type.with_lanes(operands[0]->type.lanes);
  switch (expr->op) {
    case Op::Cast:
      return cast(type, operands[0]);
    case Op::Bitcast:
      return bitcast(type, operands[0]);
    case Op::Select:
      return select(operands[0], operands[1], operands[2]);
    case Op::Call:
      return call(*expr->function, std::move(operands));
    case Op::Address:
      return address(expr->id, operands[0]);
    case Op::Intrinsic:
      return intrinsic(expr->name, expr->type, std::move(operands));
    default:
      return is_binary(expr->op) ? binary(expr->op, operands[0], operands[1])
                                 : unary(expr->op, operands[0]);
  }
}

std::optional<int64_t> as_integer(const Expr& expr) {
  if (!is_constant(expr) || expr->type.is_float()) return std::nullopt;
  return expr->value.i;
}

bool same(const Expr& a, const Expr& b) {
  return a == b || (a->op == b->op && a->type == b->type && a->id == b->id &&
                    std::bit_cast<int64_t>(a->value) == std::bit_cast<int64_t>(b->value) &&
                    a->function == b->function && a->name == b->name &&
                    std::ranges::equal(a->operands, b->operands, same));
}

bool mentions(const Expr& expr, VarId id) {
  return is_variable(expr, id) ||
         std::ranges::any_of(expr->operands, [id](const Expr& e) { return mentions(e, id); });
}

void for_each_node(const Expr& expr, const std::function<void(const Expr&)>& visit) {
  for (const Expr& operand : expr->operands) for_each_node(operand, visit);
  visit(expr);
}

Expr rewrite(const Expr& expr, const std::function<Expr(const Expr&)>& replace) {
  std::vector<Expr> operands;
  operands.reserve(expr->operands.size());
  for (const Expr& operand : expr->operands) operands.push_back(rewrite(operand, replace));
  return replace(with_operands(expr, std::move(operands)));
}

}  // namespace cyoffload::ir
