// Fourier-Motzkin elimination, rounding each inequality to integers.
#include "analysis/inequalities.hpp"

#include <algorithm>
#include <map>
#include <utility>

namespace cyoffload::analysis {
namespace {

constexpr size_t kMaxInequalities = 400;

Wide common_divisor(const Affine& form) {
  Wide divisor = 0;
  for (const Term& term : form.terms) {
    for (Wide rest = absolute(term.factor); rest != 0;)
      divisor = std::exchange(rest, divisor % rest);
    if (divisor == 1) break;
  }
  return divisor;
}

// Adds the inequality in its tightest form. False if it cannot hold.
bool insert(Constraints& system, Affine form) {
  if (form.is_constant()) return form.constant >= 0;
  if (const Wide divisor = common_divisor(form); divisor > 1) {
    for (Term& term : form.terms) term.factor /= divisor;
    form.constant = floor_divide(form.constant, divisor);
  }
  const auto parallel = std::ranges::find(system, form.terms, &Affine::terms);
  if (parallel == system.end()) {
    system.push_back(std::move(form));
  } else {
    parallel->constant = std::min(parallel->constant, form.constant);
  }
  return true;
}

// Eliminating a symbol whose factors are 1 loses nothing, and leaves larger strides to be rounded.
SymbolId cheapest_symbol(const Constraints& system) {
  struct Use {
    Wide largest = 0;
    int below = 0, above = 0;
  };
  std::map<SymbolId, Use> uses;
  for (const Affine& form : system) {
    for (const Term& term : form.terms) {
      Use& use = uses[term.symbol];
      use.largest = std::max(use.largest, absolute(term.factor));
      ++(term.factor > 0 ? use.below : use.above);
    }
  }
  const auto cost = [](const auto& entry) {
    return std::pair(entry.second.largest, entry.second.below * entry.second.above);
  };
  return std::ranges::min_element(uses, {}, cost)->first;
}

}  // namespace

bool may_be_satisfied(Constraints system) {
  Constraints current;
  for (Affine& form : system) {
    if (!insert(current, std::move(form))) return false;
  }
  while (!current.empty() && current.size() <= kMaxInequalities) {
    const SymbolId symbol = cheapest_symbol(current);
    Constraints lower;
    Constraints upper;
    Constraints next;
    for (Affine& form : current) {
      const Wide factor = form.factor_of(symbol);
      (factor > 0 ? lower : factor < 0 ? upper : next).push_back(std::move(form));
    }
    if (lower.size() * upper.size() > kMaxInequalities) return true;
    for (const Affine& low : lower) {
      for (const Affine& high : upper) {
        const Wide rising = low.factor_of(symbol);
        const Wide falling = -high.factor_of(symbol);
        const bool fits =
            can_multiply(low.magnitude(), falling) && can_multiply(high.magnitude(), rising);
        if (fits && !insert(next, low * falling + high * rising)) return false;
      }
    }
    current = std::move(next);
  }
  return true;
}

}  // namespace cyoffload::analysis
