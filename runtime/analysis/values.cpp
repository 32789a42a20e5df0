#include "analysis/values.hpp"

#include <algorithm>

#include "analysis/access.hpp"

namespace cyoffload::analysis {

using namespace ir;

namespace {

constexpr size_t kMaxConstraints = 48;
constexpr int kWidestElement = 8;

template <class Item>
void keep_common_prefix(std::vector<Item>& items, const std::vector<Item>& others) {
  items.erase(std::ranges::mismatch(items, others).in1, items.end());
}

Constraints joined(Constraints first, const Constraints& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

void decide(Known& truth, bool value) {
  truth.form = Affine{value ? 1 : 0, {}};
  truth.if_true.clear();
  truth.if_false.clear();
}

void invert(Known& truth) {
  std::swap(truth.if_true, truth.if_false);
  if (const auto value = truth.constant()) decide(truth, *value == 0);
}

// `a and b`. With both inverted, before and after, it is `a or b`.
void conjoin(const Known& a, const Known& b, Known& result) {
  result.is_truth = true;
  if (a.constant() == 0 || b.constant() == 0) return decide(result, false);
  if (a.constant() && b.constant()) return decide(result, true);
  result.if_true = joined(a.if_true, b.if_true);
  if (a.constant()) result.if_false = b.if_false;
  if (b.constant()) result.if_false = a.if_false;
}

void combine_truths(Op op, Known a, Known b, Known& result) {
  if (op == Op::And) return conjoin(a, b, result);
  invert(a);
  invert(b);
  conjoin(a, b, result);
  invert(result);
}

// A multiplier like a random generator's is meant to wrap.
bool looks_like_a_hash(const Affine& form) {
  return std::ranges::any_of(form.terms,
                             [](const Term& term) { return absolute(term.factor) > (1 << 20); });
}

}  // namespace

void Path::assume(const Constraints& more) {
  for (const Affine& form : more) {
    if (constraints.size() < kMaxConstraints && std::ranges::count(constraints, form) == 0) {
      constraints.push_back(form);
    }
  }
}

void Path::keep_common_part(const Path& other) {
  keep_common_prefix(constraints, other.constraints);
  keep_common_prefix(quotients, other.quotients);
}

Affine Values::fresh(const Range& range, const Known& origin) {
  if (range.single()) return {range.low, {}};
  symbols_.push_back({.range = range, .varies = origin.varies, .from_data = origin.from_data});
  return Affine::of(static_cast<SymbolId>(symbols_.size()) - 1);
}

Known Values::unknown(Type type, uint32_t varies, bool from_data) {
  Known result{
      .is_truth = type.is_bool(), .varies = varies, .from_data = from_data || type.is_float()};
  if (type.is_integer()) result.form = fresh(range_of(type), result);
  return result;
}

Known Values::evaluate(const Expr& expr, Path& path, bool& exact) {
  const Node& node = *expr;
  const Type type = node.type;
  if (node.op == Op::Variable) return read_(node.id);
  if (node.op == Op::Select) return selected(expr, path, exact);
  if (node.op == Op::Constant) {
    if (type.is_float()) return {.from_data = true};
    const Wide value = type.is_signed() ? Wide{node.value.i} : static_cast<uint64_t>(node.value.i);
    return {.form = Affine{value, {}}, .is_truth = value == 0 || value == 1};
  }
  std::vector<Known> operands;
  Known result{.is_truth = type.is_bool(), .from_data = type.is_float()};
  for (const Expr& operand : node.operands) {
    const Known& known = operands.emplace_back(evaluate(operand, path, exact));
    result.varies |= known.varies;
    result.from_data |= known.from_data;
  }
  const Known& a = operands.front();
  const Known& b = operands.back();
  if (type.is_float()) return result;
  if (node.op == Op::Cast || node.op == Op::Bitcast) {
    convert(node, a, result);
  } else if (is_comparison(node.op)) {
    compare(node.op, a, b, path, result);
  } else if (node.op == Op::Not && type.is_bool()) {
    result = a;
    invert(result);
  } else if ((node.op == Op::And || node.op == Op::Or) && a.is_truth && b.is_truth) {
    combine_truths(node.op, a, b, result);
  } else if (type.is_integer()) {
    result.form = arithmetic(node, *a.form, *b.form, path, result);
  }
  if (type.is_bool()) return result;
  if (!result.form && result.is_truth) result.form = fresh({0, 1}, result);
  const bool trusted = !at_launch_ && result.form && !result.from_data &&
                       !result.form->is_constant() && !looks_like_a_hash(*result.form);
  if (!trusted && (!result.form || !range(*result.form, path).within(range_of(type)))) {
    exact = false;
    // Wrapping keeps low bits that are zero, which is what shows an offset to be aligned.
    Wide unit = result.form && type.bytes() == 8 ? kWidestElement : 1;
    while (unit > 1 && !is_multiple(*result.form, unit)) unit /= 2;
    const Range all = range_of(type);
    return {.form = fresh({all.low / unit, all.high / unit}, result) * unit,
            .varies = result.varies,
            .from_data = result.from_data};
  }
  return result;
}

void Values::convert(const Node& node, const Known& operand, Known& result) {
  if (operand.is_truth) {
    result = operand;
    if (node.type.is_bool() && !operand.constant()) result.form.reset();
  } else if (node.type.is_bool()) {
    if (const auto value = operand.constant()) decide(result, *value != 0);
  } else {
    result.form = operand.form;
  }
}

void Values::compare(Op op, const Known& a, const Known& b, const Path& path, Known& result) const {
  if (!a.form || !b.form) return;
  if ((op == Op::Eq || op == Op::Ne) && a.is_truth && !a.constant() && b.constant() == 0) {
    result.if_true = a.if_false;
    result.if_false = a.if_true;
  } else if (op == Op::Eq || op == Op::Ne) {
    const Affine gap = *a.form - *b.form;
    const Range gaps = range(gap, path);
    result.if_true = {gap, gap * -1};
    if (gaps.low == 0) result.if_false = {gap + -1};
    if (gaps.high == 0) result.if_false = {gap * -1 + -1};
    if (gaps.single() || gaps.low > 0 || gaps.high < 0) decide(result, gaps.low == 0);
  } else {
    const bool rising = op == Op::Lt || op == Op::Le;
    const Affine margin =
        (rising ? *b.form - *a.form : *a.form - *b.form) + (op == Op::Lt || op == Op::Gt ? -1 : 0);
    const Range margins = range(margin, path);
    result.if_true = {margin};
    result.if_false = {margin * -1 + -1};
    if (margins.low >= 0 || margins.high < 0) decide(result, margins.low >= 0);
  }
  if (op == Op::Ne) invert(result);
}

std::optional<Affine> Values::arithmetic(const Node& node, const Affine& a, const Affine& b,
                                         Path& path, const Known& origin) {
  const auto times = [](const Affine& form, Wide factor) {
    return can_multiply(form.magnitude(), factor) ? std::optional(form * factor) : std::nullopt;
  };
  const Wide power = Wide{1} << (b.constant & (node.type.bits() - 1));
  switch (node.op) {
    case Op::Neg:
      return a * -1;
    case Op::Not:
      return a * -1 + (node.type.is_signed() ? -1 : range_of(node.type).high);
    case Op::Popcount:
      return fresh({0, node.type.bits()}, origin);
    case Op::Add:
      return a + b;
    case Op::Sub:
      return a - b;
    case Op::Mul:
      if (b.is_constant()) return times(a, b.constant);
      if (a.is_constant()) return times(b, a.constant);
      return fresh(product(range(a, path), range(b, path)), origin);
    case Op::Div:
    case Op::Rem:
      return divided(node.op, a, b, path, origin);
    case Op::Min:
    case Op::Max:
      return extremum(node.op, a, b, path, origin);
    case Op::Shl:
      if (b.is_constant()) return times(a, power);
      return fresh(range_of(node.type), origin);
    case Op::Shr:
      if (b.is_constant() && range(a, path).low >= 0)
        return divided(Op::Div, a, {power, {}}, path, origin);
      return fresh(hull(range(a, path), {0, 0}), origin);
    default:
      return bitwise(node.op, a, b, path, origin).value_or(fresh(range_of(node.type), origin));
  }
}

std::optional<Affine> Values::divided(Op op, const Affine& a, const Affine& b, Path& path,
                                      const Known& origin) {
  const Range dividends = range(a, path);
  const Range divisors = range(b, path);
  if (a.is_constant() && b.is_constant() && b.constant != 0) {
    return Affine{op == Op::Div ? a.constant / b.constant : a.constant % b.constant, {}};
  }
  if (dividends.low < 0 || !b.is_constant() || b.constant <= 0) {
    Wide largest = std::max(absolute(dividends.low), absolute(dividends.high));
    if (op == Op::Rem) {
      largest = std::min(largest,
                         std::max({absolute(divisors.low), absolute(divisors.high), Wide{1}}) - 1);
    }
    const bool may_be_negative = dividends.low < 0 || (op == Op::Div && divisors.low < 0);
    return fresh({may_be_negative ? -largest : 0, largest}, origin);
  }
  const auto known = std::ranges::find_if(path.quotients, [&](const Path::Quotient& earlier) {
    return earlier.dividend == a && earlier.divisor == b.constant;
  });
  const bool is_new = known == path.quotients.end();
  const Affine quotient =
      is_new ? fresh({dividends.low / b.constant, dividends.high / b.constant}, origin)
             : Affine::of(known->symbol);
  const Affine remainder = a - quotient * b.constant;
  if (is_new && !quotient.is_constant()) {
    symbols_.back().bounds = {remainder, b - remainder + -1};
    path.quotients.push_back({a, b.constant, quotient.terms[0].symbol});
  }
  return op == Op::Div ? quotient : remainder;
}

std::optional<Affine> Values::bitwise(Op op, const Affine& a, const Affine& b, const Path& path,
                                      const Known& origin) {
  if (a.is_constant() && b.is_constant()) {
    const Wide x = a.constant;
    const Wide y = b.constant;
    return Affine{op == Op::And ? x & y : op == Op::Or ? x | y : x ^ y, {}};
  }
  const Range left = range(a, path);
  const Range right = range(b, path);
  if (op == Op::And && (left.low >= 0 || right.low >= 0)) {
    const Wide highest = left.low < 0    ? right.high
                         : right.low < 0 ? left.high
                                         : std::min(left.high, right.high);
    return fresh({0, highest}, origin);
  }
  if (left.low < 0 || right.low < 0) return std::nullopt;
  Wide ones = 0;
  while (ones < std::max(left.high, right.high)) ones = 2 * ones + 1;
  return fresh({0, ones}, origin);
}

Affine Values::extremum(Op op, const Affine& a, const Affine& b, const Path& path,
                        const Known& origin) {
  const Affine lead = op == Op::Max ? a - b : b - a;
  const Range leads = range(lead, path);
  if (leads.low >= 0) return a;
  if (leads.high <= 0) return b;
  Affine result =
      one_of(a, joined(path.constraints, {lead}), b, joined(path.constraints, {lead * -1}), origin);
  if (!result.is_constant()) {
    const Wide sign = op == Op::Max ? 1 : -1;
    symbols_.back().bounds.push_back((result - a) * sign);
    symbols_.back().bounds.push_back((result - b) * sign);
  }
  return result;
}

Affine Values::one_of(const Affine& a, const Constraints& if_a, const Affine& b,
                      const Constraints& if_b, const Known& origin) {
  const Range a_range = range_of(a, symbols_, if_a);
  const Range b_range = range_of(b, symbols_, if_b);
  // Staying near a form of counters lets a clamped index have a footprint that moves with them.
  const bool near_a = !a.is_constant();
  const Affine& anchor = near_a ? a : b;
  const bool anchored =
      !anchor.is_constant() && std::ranges::all_of(anchor.terms, [&](const Term& term) {
        return symbols_[term.symbol].counts != kNoStmt;
      });
  const Range gaps =
      anchored ? hull({0, 0}, range_of((near_a ? b : a) - anchor, symbols_, near_a ? if_b : if_a))
               : Range{};
  Affine result = fresh(hull(a_range, b_range), origin);
  if (anchored && !result.is_constant()) {
    symbols_.back().bounds = {result - anchor + -gaps.low, anchor - result + gaps.high};
  }
  return result;
}

Known Values::either(Type type, const Known& a, const Path& path_a, const Known& b,
                     const Path& path_b, const Known& chooser) {
  Known result{.is_truth = a.is_truth && b.is_truth,
               .varies = a.varies | b.varies | chooser.varies,
               .from_data = a.from_data || b.from_data || chooser.from_data};
  if (a.form && a.form == b.form) {
    return {
        .form = a.form, .is_truth = result.is_truth, .varies = a.varies, .from_data = a.from_data};
  }
  if (type.is_integer()) {
    result.form = one_of(*a.form, path_a.constraints, *b.form, path_b.constraints, result);
  }
  if (!result.is_truth) return result;
  // What `and` and `or` leave behind: one outcome can only have come by one path.
  const auto cannot_be = [this](bool outcome, const Known& truth, const Path& path) {
    const auto is_ruled_out = [&](const Affine& form) {
      return never_negative(form * -1 + -1, symbols_, path.constraints);
    };
    return truth.constant() == (outcome ? 0 : 1) ||
           std::ranges::any_of(outcome ? truth.if_true : truth.if_false, is_ruled_out);
  };
  if (cannot_be(true, a, path_a)) result.if_true = joined(path_b.constraints, b.if_true);
  if (cannot_be(false, a, path_a)) result.if_false = joined(path_b.constraints, b.if_false);
  if (cannot_be(true, b, path_b)) result.if_true = joined(path_a.constraints, a.if_true);
  if (cannot_be(false, b, path_b)) result.if_false = joined(path_a.constraints, a.if_false);
  return result;
}

Known Values::selected(const Expr& expr, Path& path, bool& exact) {
  const Known condition = evaluate(expr->operands[0], path, exact);
  if (const auto value = condition.constant()) {
    return evaluate(expr->operands[*value != 0 ? 1 : 2], path, exact);
  }
  Path if_true = path;
  Path if_false = path;
  if_true.assume(condition.if_true);
  if_false.assume(condition.if_false);
  const Known a = evaluate(expr->operands[1], if_true, exact);
  const Known b = evaluate(expr->operands[2], if_false, exact);
  return either(expr->type, a, if_true, b, if_false, condition);
}

}  // namespace cyoffload::analysis
