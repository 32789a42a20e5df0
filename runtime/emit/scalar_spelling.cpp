#include "emit/scalar_spelling.hpp"

#include <fmt/format.h>

#include <bit>
#include <cmath>
#include <limits>
#include <map>

namespace cyoffload::emit {

using namespace ir;

namespace {

const std::map<Op, std::string_view> kOperators = {
    {Op::Add, "+"}, {Op::Sub, "-"}, {Op::Mul, "*"}, {Op::Div, "/"}, {Op::Rem, "%"},
    {Op::And, "&"}, {Op::Or, "|"},  {Op::Xor, "^"}, {Op::Eq, "=="}, {Op::Ne, "!="},
    {Op::Lt, "<"},  {Op::Le, "<="}, {Op::Gt, ">"},  {Op::Ge, ">="}};

std::string argument_list(size_t count) {
  std::string text;
  for (size_t k = 0; k < count; ++k) text += fmt::format("{}${}", k == 0 ? "" : ", ", k);
  return "(" + text + ")";
}

std::string integer_literal(const std::string& type, int64_t value) {
  if (value == std::numeric_limits<int64_t>::min()) {
    return fmt::format("(({})({} - 1))", type, value + 1);
  }
  return fmt::format("(({}){})", type, value);
}

Spelling float_literal(const Node& node, const Dialect& dialect) {
  const bool single = node.type == kF32;
  const double value = node.value.f;
  if (std::isfinite(value)) {
    std::string digits =
        single ? fmt::format("{}", static_cast<float>(value)) : fmt::format("{}", value);
    if (digits.find_first_of(".e") == std::string::npos) digits += ".0";
    return {fmt::format(fmt::runtime(std::signbit(value) ? "({}{})" : "{}{}"), digits,
                        single ? "f" : ""),
            {}};
  }
  // The languages share no name for infinity and NaN, so these are given by their bits.
  const Expr bits = single ? integer(std::bit_cast<int32_t>(static_cast<float>(value)), kI32)
                           : integer(std::bit_cast<int64_t>(value));
  Spelling spelling =
      dialect.operation({.op = Op::Bitcast, .type = node.type, .operands = {bits}}).value();
  spelling.pattern.replace(spelling.pattern.find("$0"), 2, scalar_spelling(*bits, dialect).pattern);
  return spelling;
}

// Integers are computed unsigned and at least 32 bits wide, where overflow is defined.
std::string integer_pattern(const Node& node, const Dialect& dialect) {
  const std::string own = dialect.type(node.type).pattern;
  const std::string wide = dialect.type(node.type.bytes() == 8 ? kU64 : kU32).pattern;
  const int mask = node.type.bits() - 1;
  switch (node.op) {
    case Op::Neg:
      return fmt::format("(({})(0 - ({})$0))", own, wide);
    case Op::Not:
      return fmt::format("(({})~$0)", own);
    case Op::Add:
    case Op::Sub:
    case Op::Mul:
      return fmt::format("(({0})(({1})$0 {2} ({1})$1))", own, wide, kOperators.at(node.op));
    case Op::Shl:
      return fmt::format("(({})(({})$0 << ($1 & {})))", own, wide, mask);
    case Op::Shr:
      return fmt::format("(({})($0 >> ($1 & {})))", own, mask);
    default:
      return fmt::format("(({})($0 {} $1))", own, kOperators.at(node.op));
  }
}

}  // namespace

Spelling scalar_spelling(const Node& node, const Dialect& dialect) {
  const auto plain = [](std::string pattern) { return Spelling{std::move(pattern), {}}; };
  const std::string type = dialect.type(node.type).pattern;
  switch (node.op) {
    case Op::Constant:
      return node.type.is_float() ? float_literal(node, dialect)
                                  : plain(integer_literal(type, node.value.i));
    case Op::Cast:
      return plain(node.type.is_bool() ? "($0 != 0)" : fmt::format("(({})$0)", type));
    case Op::Select:
      return plain(fmt::format("(({})($0 ? $1 : $2))", type));
    case Op::Call:
      return plain(fmt::format("{}{}{}", node.function->name, node.type == kF32 ? "f" : "",
                               argument_list(node.operands.size())));
    case Op::Intrinsic:
      return plain(node.operands.empty() ? node.name
                                         : node.name + argument_list(node.operands.size()));
    default:
      break;
  }
  if (node.type.is_integer()) return plain(integer_pattern(node, dialect));
  if (node.op == Op::Neg) return plain("(-$0)");
  if (node.op == Op::Not) return plain("(!$0)");
  return plain(fmt::format("($0 {} $1)", kOperators.at(node.op)));
}

}  // namespace cyoffload::emit
