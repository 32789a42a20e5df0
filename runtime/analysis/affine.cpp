#include "analysis/affine.hpp"

#include <algorithm>

#include "ir/evaluate.hpp"

namespace cyoffload::analysis {
namespace {

constexpr Wide kHuge = Wide{1} << 110;

Wide saturated_product(Wide a, Wide b) {
  if (can_multiply(a, b)) return a * b;
  return (a < 0) == (b < 0) ? kHuge : -kHuge;
}

// Finds an upper bound by replacing the last symbol with each of its bounds in turn.
class Maximiser {
 public:
  Maximiser(const Symbols& symbols, const Constraints& constraints)
      : symbols_(symbols), constraints_(constraints) {}

  Wide highest(Affine form) {
    if (form.is_constant()) return form.constant;
    const Term last = form.terms.back();
    form.terms.pop_back();
    const Symbol& symbol = symbols_[last.symbol];
    Wide extreme = last.factor > 0 ? symbol.range.high : symbol.range.low;
    Wide best = kHuge;
    for (const Constraints* list : {&symbol.bounds, &constraints_}) {
      for (const Affine& bound : *list) {
        if (bound.is_constant() || bound.terms.back().symbol != last.symbol) continue;
        const Wide factor = bound.terms.back().factor;
        if ((factor > 0) == (last.factor > 0)) continue;
        const Wide multiple = -last.factor / factor;
        const bool cancels = last.factor % factor == 0 && can_multiply(multiple, bound.magnitude());
        if (effort_ <= 0 && bound.terms.size() > 1) continue;
        --effort_;
        Affine rest = bound;
        rest.terms.pop_back();
        if (cancels && !rest.is_constant()) {
          best = std::min(best, highest(form + rest * multiple));
        } else {
          const Wide limit = floor_divide(highest(std::move(rest)), absolute(factor));
          extreme = last.factor > 0 ? std::min(extreme, limit) : std::max(extreme, -limit);
        }
      }
    }
    const Wide own = saturated_product(extreme, last.factor);
    const Wide others = highest(std::move(form));
    if (own >= kHuge || others >= kHuge) return best;
    return std::clamp(own + others, -kHuge, best);
  }

 private:
  const Symbols& symbols_;
  const Constraints& constraints_;
  int effort_ = 200;  // Keeps the search from growing exponentially.
};

}  // namespace

Range range_of(ir::Type type) {
  return {ir::lowest(type).i, static_cast<uint64_t>(ir::highest(type).i)};
}

Range hull(const Range& a, const Range& b) {
  if (a.empty() || b.empty()) return a.empty() ? b : a;
  return {std::min(a.low, b.low), std::max(a.high, b.high)};
}

Range intersection(const Range& a, const Range& b) {
  return {std::max(a.low, b.low), std::min(a.high, b.high)};
}

Range product(const Range& a, const Range& b) {
  const auto [low, high] =
      std::minmax({saturated_product(a.low, b.low), saturated_product(a.low, b.high),
                   saturated_product(a.high, b.low), saturated_product(a.high, b.high)});
  return {low, high};
}

Wide floor_divide(Wide a, Wide b) {
  if (b == 1) return a;
  return a / b - (a % b != 0 && (a < 0) != (b < 0) ? 1 : 0);
}

bool can_multiply(Wide a, Wide b) {
  Wide result = 0;
  return !__builtin_mul_overflow(a, b, &result) && result > -kHuge && result < kHuge;
}

Wide Affine::magnitude() const {
  Wide largest = absolute(constant);
  for (const Term& term : terms) largest = std::max(largest, absolute(term.factor));
  return largest;
}

Wide Affine::factor_of(SymbolId symbol) const {
  const auto found = std::ranges::find(terms, symbol, &Term::symbol);
  return found == terms.end() ? 0 : found->factor;
}

Affine operator+(const Affine& a, const Affine& b) {
  Affine sum{a.constant + b.constant, {}};
  sum.terms.reserve(a.terms.size() + b.terms.size());
  auto left = a.terms.begin();
  for (Term term : b.terms) {
    while (left != a.terms.end() && left->symbol < term.symbol) sum.terms.push_back(*left++);
    if (left != a.terms.end() && left->symbol == term.symbol) term.factor += (left++)->factor;
    if (term.factor != 0) sum.terms.push_back(term);
  }
  sum.terms.insert(sum.terms.end(), left, a.terms.end());
  return sum;
}

Affine operator-(const Affine& a, const Affine& b) { return a + b * -1; }

Affine operator*(const Affine& a, Wide factor) {
  if (factor == 0) return {};
  Affine result = a;
  result.constant *= factor;
  for (Term& term : result.terms) term.factor *= factor;
  return result;
}

Affine operator+(Affine a, Wide constant) {
  a.constant += constant;
  return a;
}

Range range_of(const Affine& form, const Symbols& symbols, const Constraints& constraints) {
  if (form.is_constant()) return {form.constant, form.constant};
  return {-Maximiser(symbols, constraints).highest(form * -1),
          Maximiser(symbols, constraints).highest(form)};
}

bool never_negative(const Affine& form, const Symbols& symbols, const Constraints& constraints) {
  return Maximiser(symbols, constraints).highest(form * -1) <= 0;
}

uint32_t varies(const Affine& form, const Symbols& symbols) {
  uint32_t loops = 0;
  for (const Term& term : form.terms) loops |= symbols[term.symbol].varies;
  return loops;
}

bool from_data(const Affine& form, const Symbols& symbols) {
  return std::ranges::any_of(form.terms,
                             [&](const Term& term) { return symbols[term.symbol].from_data; });
}

}  // namespace cyoffload::analysis
