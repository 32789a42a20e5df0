#include "ir/evaluate.hpp"

#include <array>
#include <bit>
#include <cmath>
#include <limits>

namespace cyoffload::ir {
namespace {

Value from_bits(uint64_t bits) { return {.i = static_cast<int64_t>(bits)}; }

template <class Number>
std::optional<Value> compare(Op op, Number a, Number b) {
  switch (op) {
    case Op::Eq:
      return from_bits(a == b);
    case Op::Ne:
      return from_bits(a != b);
    case Op::Lt:
      return from_bits(a < b);
    case Op::Le:
      return from_bits(a <= b);
    case Op::Gt:
      return from_bits(a > b);
    case Op::Ge:
      return from_bits(a >= b);
    default:
      return std::nullopt;
  }
}

// A double holds more than twice a float's digits, so rounding these afterwards is exact for f32.
std::optional<Value> apply_to_floats(Op op, double a, double b) {
  switch (op) {
    case Op::Neg:
      return Value{.f = -a};
    case Op::Add:
      return Value{.f = a + b};
    case Op::Sub:
      return Value{.f = a - b};
    case Op::Mul:
      return Value{.f = a * b};
    case Op::Div:
      return Value{.f = a / b};
    case Op::Min:
      return Value{.f = b < a ? b : a};
    case Op::Max:
      return Value{.f = b > a ? b : a};
    default:
      return compare(op, a, b);
  }
}

std::optional<Value> apply_to_integers(Op op, Type type, int64_t left, int64_t right) {
  using Wide = __int128;
  const auto widen = [type](int64_t value) {
    return type.is_signed() ? Wide{value} : Wide{static_cast<uint64_t>(value)};
  };
  const Wide a = widen(left);
  const Wide b = widen(right);
  const auto bits = static_cast<uint64_t>(left);
  const int shift = static_cast<int>(right & (type.bits() - 1));
  switch (op) {
    case Op::Neg:
      return from_bits(-a);
    case Op::Not:
      return from_bits(type.is_bool() ? bits ^ 1 : ~bits);
    case Op::Popcount:
      return from_bits(std::popcount(bits << (64 - type.bits())));
    case Op::Add:
      return from_bits(a + b);
    case Op::Sub:
      return from_bits(a - b);
    case Op::Mul:
      return from_bits(bits * static_cast<uint64_t>(right));
    case Op::Div:
      return b == 0 ? std::nullopt : std::optional(from_bits(a / b));
    case Op::Rem:
      return b == 0 ? std::nullopt : std::optional(from_bits(a % b));
    case Op::And:
      return from_bits(a & b);
    case Op::Or:
      return from_bits(a | b);
    case Op::Xor:
      return from_bits(a ^ b);
    case Op::Shl:
      return from_bits(bits << shift);
    case Op::Shr:
      return from_bits(a >> shift);
    case Op::Min:
      return from_bits(b < a ? b : a);
    case Op::Max:
      return from_bits(b > a ? b : a);
    default:
      return compare(op, a, b);
  }
}

template <class Float>
Value to_float(Type from, int64_t value) {
  return {.f = from.is_signed() ? static_cast<Float>(value)
                                : static_cast<Float>(static_cast<uint64_t>(value))};
}

std::optional<Value> convert(Type to, Type from, Value value) {
  if (to.is_bool()) return from_bits(from.is_float() ? value.f != 0 : value.i != 0);
  if (to.is_float() == from.is_float()) return value;
  if (to == kF32) return to_float<float>(from, value.i);
  if (to == kF64) return to_float<double>(from, value.i);
  const bool fits = std::abs(value.f) < 0x1p62 &&
                    narrowed(to, {.i = static_cast<int64_t>(value.f)}).i == std::trunc(value.f);
  if (!fits) return std::nullopt;
  return Value{.i = static_cast<int64_t>(value.f)};
}

Value reinterpret(Type to, Type from, Value value) {
  if (from == kF32) return from_bits(std::bit_cast<uint32_t>(static_cast<float>(value.f)));
  if (to == kF32) return {.f = std::bit_cast<float>(static_cast<uint32_t>(value.i))};
  return value;
}

std::optional<Value> apply_function(std::string_view name, std::span<const Value> operands) {
  if (name == "fabs") return Value{.f = std::fabs(operands[0].f)};
  if (name == "sqrt") return Value{.f = std::sqrt(operands[0].f)};
  if (name == "fmin") return Value{.f = std::fmin(operands[0].f, operands[1].f)};
  if (name == "fmax") return Value{.f = std::fmax(operands[0].f, operands[1].f)};
  return std::nullopt;
}

std::optional<Value> apply_unrounded(const Node& node, std::span<const Value> operands) {
  const Type from = node.operands[0]->type;
  switch (node.op) {
    case Op::Cast:
      return convert(node.type, from, operands[0]);
    case Op::Bitcast:
      return reinterpret(node.type, from, operands[0]);
    case Op::Select:
      return operands[operands[0].i != 0 ? 1 : 2];
    case Op::Call:
      return apply_function(node.function->name, operands);
    default:
      break;
  }
  const Value right = operands[node.operands.size() - 1];
  return from.is_float() ? apply_to_floats(node.op, operands[0].f, right.f)
                         : apply_to_integers(node.op, from, operands[0].i, right.i);
}

}  // namespace

Value narrowed(Type type, Value value) {
  if (type.scalar == Scalar::F32) return {.f = static_cast<float>(value.f)};
  if (type.bytes() == 8) return value;
  const int unused = 64 - type.bits();
  const uint64_t raised = static_cast<uint64_t>(value.i) << unused;
  return type.is_signed() ? Value{.i = static_cast<int64_t>(raised) >> unused}
                          : from_bits(raised >> unused);
}

std::optional<Value> apply(const Node& node, std::span<const Value> operands) {
  const auto value = apply_unrounded(node, operands);
  return value ? std::optional(narrowed(node.type, *value)) : std::nullopt;
}

Value evaluate(const Expr& expr, std::span<const Value> variables) {
  if (expr->op == Op::Constant) return expr->value;
  if (expr->op == Op::Variable) return variables[expr->id];
  std::array<Value, 3> operands{};
  for (size_t k = 0; k < expr->operands.size(); ++k) {
    operands[k] = evaluate(expr->operands[k], variables);
  }
  return ir::apply(*expr, operands).value_or(Value{});
}

void execute(const Block& block, std::span<Value> variables) {
  for (const Stmt& stmt : block) {
    const Value value = evaluate(stmt.operands[0], variables);
    if (stmt.kind == Kind::Set) {
      variables[stmt.var] = value;
    } else {
      execute(value.i != 0 ? stmt.body : stmt.otherwise, variables);
    }
  }
}

std::vector<Value> initial_values(const Region& region, const Value* arguments) {
  std::vector<Value> values(region.variables.size());
  for (size_t id = 0; id < values.size(); ++id) {
    if (region.variables[id].in) values[id] = *arguments++;
  }
  for (const State& state : region.state) {
    if (!region.variables[state.var].in) values[state.var] = state.identity->value;
  }
  return values;
}

Value lowest(Type type) {
  if (type.is_float()) return {.f = -std::numeric_limits<double>::infinity()};
  return type.is_signed() ? Value{.i = ~highest(type).i} : Value{};
}

Value highest(Type type) {
  if (type.is_float()) return {.f = std::numeric_limits<double>::infinity()};
  if (type.is_bool()) return {.i = 1};
  return from_bits(~uint64_t{0} >> (64 - type.bits() + (type.is_signed() ? 1 : 0)));
}

}  // namespace cyoffload::ir
