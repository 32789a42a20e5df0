#include "transform/simd/edge_forms.hpp"

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "ir/evaluate.hpp"
#include "ir/walk.hpp"
#include "transform/loops.hpp"

namespace cyoffload::transform {

using namespace ir;

namespace {

constexpr int64_t kMostFactor = 1 << 12;  // So that sums of counters cannot wrap.
constexpr size_t kMostNeeds = 64;
constexpr int kMostRestNodes = 64;
constexpr int64_t kShortestPeriod = 64;

EdgeForm plus_multiple(EdgeForm sum, const EdgeForm& term, int64_t factor) {
  sum.slope += factor * term.slope;
  for (const auto& [id, own] : term.inner) sum.inner[id] += factor * own;
  sum.rest =
      factor == -1 ? sub(sum.rest, term.rest) : add(sum.rest, mul(term.rest, integer(factor)));
  add_needs(sum.needs, term.needs);
  sum.mended |= term.mended;
  return sum;
}

EdgeForm steady_form(const Expr& value) { return {.rest = cast(kI64, value)}; }

int nodes_in(const Expr& expr) {
  int nodes = 0;
  for_each_node(expr, [&](const Expr&) { ++nodes; });
  return nodes;
}

bool is_modest(const EdgeForm& form) {
  return std::abs(form.slope) <= kMostFactor && form.needs.size() <= kMostNeeds &&
         nodes_in(form.rest) <= kMostRestNodes &&
         std::ranges::all_of(form.inner,
                             [](const auto& term) { return std::abs(term.second) <= kMostFactor; });
}

// Away from the edges an index rises with the counter, and nothing is added to it.
bool is_plainer(const EdgeForm& a, const EdgeForm& b) {
  const auto rank = [](const EdgeForm& form) {
    return std::tuple(form.slope == 0, form.slope < 0, nodes_in(form.rest));
  };
  return rank(a) < rank(b);
}

template <class Map, class Key>
std::optional<typename Map::mapped_type> looked_up(const Map& map, const Key& key) {
  const auto found = map.find(key);
  return found == map.end() ? std::nullopt : std::optional(found->second);
}

}  // namespace

void add_needs(Needs& needs, const Needs& more) {
  for (const Need& need : more) {
    const auto repeats = [&](const Need& old) {
      return old.slope == need.slope && same(old.least, need.least);
    };
    if (std::ranges::none_of(needs, repeats)) needs.push_back(need);
  }
}

void EdgeForms::Known::forget(const std::set<VarId>& variables) {
  for (const VarId id : variables) {
    integers.erase(id);
    conditions.erase({id, false});
    conditions.erase({id, true});
  }
}

EdgeForms::EdgeForms(Region& region, const Stmt& loop)
    : region_(region),
      counter_(region.read(loop.var)),
      middle_(binary(Op::Shr, add(loop.operands[0], loop.operands[1]), integer(1))),
      changed_(changed_by(loop)) {
  known.integers[loop.var] = {.slope = 1};
}

std::optional<EdgeForm> EdgeForms::of(const Expr& expr) {
  if (!expr->type.is_integer()) return std::nullopt;
  if (!mentions_any(expr, changed_) && !may_trap(expr)) return steady_form(expr);
  if (expr->op == Op::Variable) return looked_up(known.integers, expr->id);
  std::optional<EdgeForm> form = computed(expr);
  if (!form || !is_modest(*form)) return std::nullopt;
  const Type type = expr->type;
  if (form->is_steady()) return steady_form(cast(type, form->rest));
  if (type == kI64 || (expr->op == Op::Cast && keeps_value(expr->operands[0]->type, type)))
    return form;
  // The form does not wrap, so the value must not either.
  const Expr top = integer(type == kU64 ? kFarFromWrapping / 2 : highest(type).i);
  const auto above = not_negative(plus_multiple(*form, steady_form(integer(lowest(type).i)), -1));
  const auto below = not_negative(plus_multiple(steady_form(top), *form, -1));
  if (!above || !below) return std::nullopt;
  form->needs = *above;
  add_needs(form->needs, *below);
  return form;
}

std::optional<EdgeForm> EdgeForms::computed(const Expr& expr) {
  const std::vector<Expr>& parts = expr->operands;
  if (expr->op == Op::Rem) return remainder(expr);
  if (expr->op == Op::Select) return chosen(parts[0], of(parts[1]), of(parts[2]));
  if (expr->op == Op::Min || expr->op == Op::Max) {
    const Expr second_wins = binary(expr->op == Op::Min ? Op::Lt : Op::Gt, parts[1], parts[0]);
    return chosen(second_wins, of(parts[1]), of(parts[0]));
  }
  const bool sums = expr->op == Op::Add || expr->op == Op::Sub;
  if (!sums && expr->op != Op::Cast && expr->op != Op::Neg && expr->op != Op::Mul)
    return std::nullopt;
  const std::optional<EdgeForm> left = of(parts[0]);
  if (!left || expr->op == Op::Cast) return left;
  if (expr->op == Op::Neg) return plus_multiple({}, *left, -1);
  const std::optional<EdgeForm> right = of(parts[1]);
  if (!right) return std::nullopt;
  if (sums) return plus_multiple(*left, *right, expr->op == Op::Add ? 1 : -1);
  if (left->is_steady() && right->is_steady()) return steady_form(mul(left->rest, right->rest));
  for (const auto& [factor, term] : {std::pair(parts[0], *right), std::pair(parts[1], *left)}) {
    const int64_t value = as_integer(factor).value_or(INT64_MAX);
    if (value >= -kMostFactor && value <= kMostFactor) return plus_multiple({}, term, value);
  }
  return std::nullopt;
}

// It keeps the quotient of the middle iteration. The bare counter's remainder mostly has many.
std::optional<EdgeForm> EdgeForms::remainder(const Expr& expr) {
  const std::optional<EdgeForm> whole = of(expr->operands[0]), period = of(expr->operands[1]);
  if (!whole || !period || !period->is_steady() || whole->slope == 0 ||
      (whole->inner.empty() && as_integer(whole->rest) == 0) ||
      as_integer(period->rest).value_or(kShortestPeriod) < kShortestPeriod)
    return std::nullopt;
  const Expr middle =
      binary(Op::Max, add(least_of(*whole), mul(middle_, integer(whole->slope))), integer(0));
  const Expr start =
      sub(middle, binary(Op::Rem, middle, binary(Op::Max, period->rest, integer(1))));
  const auto earlier = std::ranges::find_if(
      preamble, [&](const Stmt& stmt) { return same(stmt.operands[0], start); });
  const VarId base = earlier != preamble.end()
                         ? earlier->var
                         : preamble.emplace_back(set(region_.fresh("period")->id, start)).var;
  EdgeForm form = plus_multiple(*whole, steady_form(region_.read(base)), -1);
  const auto above = not_negative(form);
  const auto below =
      not_negative(plus_multiple(steady_form(sub(period->rest, integer(1))), form, -1));
  if (!above || !below) return std::nullopt;
  form.needs = *above;
  add_needs(form.needs, *below);
  add_needs(form.needs, {{0, region_.read(base)}});
  form.mended = true;
  return form;
}

std::optional<EdgeForm> EdgeForms::chosen(const Expr& condition, std::optional<EdgeForm> if_true,
                                          std::optional<EdgeForm> if_false) {
  const bool outcome = if_true && (!if_false || is_plainer(*if_true, *if_false));
  std::optional<EdgeForm>& form = outcome ? if_true : if_false;
  if (!form || form->slope == 0) return std::nullopt;
  const std::optional<Needs> needs = needs_of(condition, outcome);
  if (!needs || std::ranges::none_of(*needs, &Need::slope)) return std::nullopt;
  add_needs(form->needs, *needs);
  form->mended = true;
  return form;
}

std::optional<Needs> EdgeForms::needs_of(const Expr& condition, bool outcome) {
  const std::vector<Expr>& parts = condition->operands;
  const Op op = condition->op;
  if (op == Op::Variable) return looked_up(known.conditions, std::pair(condition->id, outcome));
  if (op == Op::Not) return needs_of(parts[0], !outcome);
  if (op == Op::And || op == Op::Or) {
    std::optional<Needs> first = needs_of(parts[0], outcome);
    const std::optional<Needs> second = needs_of(parts[1], outcome);
    if (outcome != (op == Op::And)) return first ? first : second;
    if (!first || !second) return std::nullopt;
    add_needs(*first, *second);
    return first;
  }
  if (!is_comparison(op)) return std::nullopt;
  const std::optional<EdgeForm> left = of(parts[0]), right = of(parts[1]);
  if (!left || !right) return std::nullopt;
  // With both sides small too, the gap's sign tells how they compare. No unsigned one is negative.
  EdgeForm gap = plus_multiple(*left, *right, -1);
  for (const EdgeForm& side : {*left, *right}) {
    const int64_t margin = parts[0]->type == kU64 && side.is_steady() ? 0 : INT32_MAX;
    add_needs(gap.needs, {{0, add(side.rest, integer(margin))}});
  }
  bool above = (op == Op::Gt || op == Op::Ge) == outcome;
  bool strictly = (op == Op::Gt || op == Op::Lt) == outcome;
  if (op == Op::Eq || op == Op::Ne) {
    if (outcome == (op == Op::Eq)) return std::nullopt;
    // A constant is the low edge, and anything else the high one.
    above = as_integer(gap.rest).has_value() == (gap.slope > 0);
    strictly = true;
  }
  return not_negative(plus_multiple(steady_form(integer(-strictly)), gap, above ? 1 : -1));
}

std::optional<Needs> EdgeForms::not_negative(const EdgeForm& form) const {
  if (std::abs(form.slope) > 1) return std::nullopt;
  Needs needs = form.needs;
  add_needs(needs, {{form.slope, least_of(form)}});
  return needs;
}

Expr EdgeForms::least_of(const EdgeForm& form) const {
  Expr least = form.rest;
  for (const auto& [id, factor] : form.inner) {
    const auto& [first, last] = inner_.at(id);
    least = add(least, mul(factor > 0 ? first : last, integer(factor)));
  }
  return least;
}

Expr EdgeForms::spell(const EdgeForm& form) const {
  Expr sum = form.rest;
  for (const auto& [id, factor] : form.inner)
    sum = add(sum, mul(region_.read(id), integer(factor)));
  return add(mul(counter_, integer(form.slope)), sum);
}

void EdgeForms::assign(const Stmt& stmt) {
  Known news;
  if (stmt.kind == Kind::Set && stmt.operands[0]->type.is_bool()) {
    for (const bool outcome : {false, true}) {
      if (auto needs = needs_of(stmt.operands[0], outcome))
        news.conditions[{stmt.var, outcome}] = std::move(*needs);
    }
  } else if (stmt.kind == Kind::Set) {
    if (auto form = of(stmt.operands[0])) news.integers[stmt.var] = std::move(*form);
  }
  known.forget({stmt.var});
  known.integers.merge(news.integers);
  known.conditions.merge(news.conditions);
}

void EdgeForms::enter(const Stmt& inner_loop) {
  const bool counts = inner_loop.kind == Kind::For;
  const std::optional<EdgeForm> begin = counts ? of(inner_loop.operands[0]) : std::nullopt;
  const std::optional<EdgeForm> end = counts ? of(inner_loop.operands[1]) : std::nullopt;
  known.forget(changed_by(inner_loop));
  if (!begin || !end || !begin->is_steady() || !end->is_steady()) return;
  inner_[inner_loop.var] = {begin->rest, sub(end->rest, integer(1))};
  known.integers[inner_loop.var] = {.inner = {{inner_loop.var, 1}},
                                    .needs = {{0, add(begin->rest, integer(INT32_MAX))},
                                              {0, add(end->rest, integer(INT32_MAX))}}};
}

void EdgeForms::join(const Stmt& branch, const Known& before, const Known& taken) {
  const Known skipped = std::exchange(known, before);
  std::set<VarId> assigned = assigned_in(branch.body);
  assigned.merge(assigned_in(branch.otherwise));
  Known news;
  for (const VarId id : assigned) {
    auto form =
        chosen(branch.operands[0], looked_up(taken.integers, id), looked_up(skipped.integers, id));
    if (form && is_modest(*form)) news.integers[id] = std::move(*form);
  }
  known.forget(assigned);
  known.integers.merge(news.integers);
}

}  // namespace cyoffload::transform
