#include "analysis/dependence.hpp"

#include <algorithm>
#include <optional>
#include <set>

#include "analysis/inequalities.hpp"
#include "ir/walk.hpp"

namespace cyoffload::analysis {

using namespace ir;

namespace {

// Whether the symbol has one value in all iterations of the loop with that counter.
bool is_invariant(const Facts& facts, SymbolId id, SymbolId counter) {
  const Symbol& symbol = facts.symbols[id];
  return id < counter ||
         (symbol.counts == kNoStmt && symbol.varies < facts.symbols[counter].varies);
}

Wide start_of(const Facts& facts, const Access& access) {
  return reinterpret_cast<uintptr_t>(facts.arrays[access.array()].data);
}

// The inequalities that hold when two accesses meet in the loop with that counter. The second
// access has copies of the symbols that may differ, numbered after the real ones.
class Meeting {
 public:
  Meeting(const Facts& facts, const Access& a, const Access& b, SymbolId counter)
      : facts_(facts), counter_(counter) {
    describe(a, false);
    describe(b, true);
    Affine gap = a.offset - of_second(b.offset);
    if (by_index(facts, a, b)) {
      for (size_t axis = 0; axis < a.indexes.size(); ++axis) {
        const Affine difference = a.indexes[axis] - of_second(b.indexes[axis]);
        system_.insert(system_.end(), {difference, difference * -1});
      }
    } else {
      gap = a.address - of_second(b.address) + (start_of(facts, a) - start_of(facts, b));
    }
    system_.insert(system_.end(), {gap + (a.bytes() - 1), gap * -1 + (b.bytes() - 1)});
  }

  // Whether equal indexes are the only way to meet.
  static bool by_index(const Facts& facts, const Access& a, const Access& b) {
    return !facts.at_launch || (a.array() == b.array() && a.by_index && b.by_index &&
                                facts.arrays[a.array()].injective);
  }

  bool possible() const { return may_be_satisfied(system_); }

  // `also` is about the first access.
  bool possible_with_counter_ahead(int sign, const Constraints& also) const {
    Constraints system = system_;
    system.insert(system.end(), also.begin(), also.end());
    system.push_back((of_second(Affine::of(counter_)) - Affine::of(counter_)) * sign + -1);
    return may_be_satisfied(std::move(system));
  }

 private:
  Affine of_second(Affine form) const {
    for (Term& term : form.terms) {
      if (!is_invariant(facts_, term.symbol, counter_))
        term.symbol += static_cast<SymbolId>(facts_.symbols.size());
    }
    std::ranges::sort(form.terms, {}, &Term::symbol);
    return form;
  }

  void describe(const Access& access, bool second) {
    std::set<SymbolId> pending;
    const auto note = [&](const Affine& form) {
      for (const Term& term : form.terms) pending.insert(term.symbol);
    };
    const auto add = [&](const Affine& form) {
      system_.push_back(second ? of_second(form) : form);
    };
    for (const Affine& index : access.indexes) note(index);
    note(access.offset);
    for (const StmtId loop : access.loops) {
      if (facts_.stmts[loop].counter >= 0) pending.insert(facts_.stmts[loop].counter);
    }
    // Bounds mention only earlier symbols, so going backwards meets each symbol once.
    while (!pending.empty()) {
      const SymbolId id = *pending.rbegin();
      const Symbol& symbol = facts_.symbols[id];
      add(Affine::of(id) + -symbol.range.low);
      add(Affine::of(id) * -1 + symbol.range.high);
      for (const Constraints* list : {&symbol.bounds, &access.constraints}) {
        for (const Affine& bound : *list) {
          if (bound.is_constant() || bound.terms.back().symbol != id) continue;
          add(bound);
          note(bound);
        }
      }
      pending.erase(id);
    }
  }

  const Facts& facts_;
  SymbolId counter_;
  Constraints system_;
};

// The usual case: along some axis both use the same index, which is the counter but for constants.
bool counter_separates(const Access& a, const Access& b, SymbolId counter) {
  for (size_t axis = 0; axis < a.indexes.size(); ++axis) {
    const Affine& index = a.indexes[axis];
    if (!index.is_constant() && index.terms.back().symbol == counter && index == b.indexes[axis])
      return true;
  }
  return false;
}

// Stores of one constant give the same result in any order.
bool store_the_same(const Facts& facts, const Access& a, const Access& b) {
  const Stmt& first = *a.stmt;
  const Stmt& second = *b.stmt;
  if (first.kind != Kind::Store || second.kind != Kind::Store) return false;
  const Array& array = facts.region->arrays[a.array()];
  const bool whole_items = array.storage == Storage::Pointer
                               ? a.offset.is_constant() && a.offset == b.offset
                               : a.by_index && b.by_index && array.itemsize == a.bytes();
  return a.array() == b.array() && whole_items && first.operands[0]->op == Op::Constant &&
         same(first.operands[0], second.operands[0]);
}

// What goes into the place of an access, apart from the loop's own counter.
struct Ingredients {
  bool data = false;            // Values from memory, which may differ between iterations.
  bool fixed_data = false;      // Values from memory that do not.
  bool nonlinear = false;       // Values that a launch could compute, but are not linear.
  bool varies = false;          // Anything that differs between iterations.
  bool mixes_counters = false;  // One index adds an inner counter to the loop's.
  std::vector<Affine> inputs;   // The part of each index that is the same in all iterations.
};

Ingredients ingredients_of(const Facts& facts, const Access& access, StmtId loop) {
  const SymbolId counter = facts.stmts[loop].counter;
  const uint32_t bit = facts.symbols[counter].varies;
  Ingredients found;
  std::vector<Affine> forms = access.indexes;
  forms.push_back(access.offset);
  for (const Affine& form : forms) {
    Affine& inputs = found.inputs.emplace_back();
    found.varies |= (varies(form, facts.symbols) & bit) != 0;
    for (const Term& term : form.terms) {
      const Symbol& symbol = facts.symbols[term.symbol];
      if (symbol.counts != kNoStmt && term.symbol >= counter) {
        found.mixes_counters |= term.symbol > counter && form.factor_of(counter) != 0;
      } else if (term.symbol < counter ||
                 (facts.at_launch && is_invariant(facts, term.symbol, counter))) {
        inputs.terms.push_back(term);
        found.fixed_data |= symbol.from_data;
      } else {
        (symbol.from_data ? found.data : found.nonlinear) = true;
      }
    }
  }
  return found;
}

// Where an index or an address stays in one iteration of a loop.
struct Window {
  std::vector<Term> anchor;  // Over the loop's counter, and what is known before the loop.
  Range around;              // The distance from the anchor.
};

Window window_of(const Facts& facts, const Access& access, Affine form, int width,
                 SymbolId counter) {
  const auto later = std::ranges::upper_bound(form.terms, counter, {}, &Term::symbol);
  Window window{.anchor = {form.terms.begin(), later}};
  form.terms.erase(form.terms.begin(), later);
  window.around = range_of(form, facts.symbols, access.constraints);
  window.around.high += width - 1;
  return window;
}

// Whether no whole number of iterations, other than 0, moves one window onto the other.
bool stay_apart(const Facts& facts, const Window& a, const Window& b, SymbolId counter) {
  if (a.anchor.empty() || a.anchor.back().symbol != counter || a.anchor != b.anchor) return false;
  const Wide step = absolute(a.anchor.back().factor);
  const Range gaps{a.around.low - b.around.high, a.around.high - b.around.low};
  if (gaps.within({1 - step, step - 1})) return true;
  const Wide most = facts.symbols[counter].range.high;
  return intersection({-floor_divide(-gaps.low, step), floor_divide(gaps.high, step)},
                      {-most, most})
      .empty();
}

// What is worked out once for an access, so that most of its pairs need no inequalities.
struct Summary {
  Ingredients ingredients;
  std::vector<Window> by_index;  // For each index, and the offset.
  Window by_address;             // At a launch.
};

Summary summarise(const Facts& facts, const Access& access, StmtId loop) {
  const auto window = [&](const Affine& form, int width) {
    return window_of(facts, access, form, width, facts.stmts[loop].counter);
  };
  Summary summary{.ingredients = ingredients_of(facts, access, loop)};
  for (const Affine& index : access.indexes) summary.by_index.push_back(window(index, 1));
  summary.by_index.push_back(window(access.offset, access.bytes()));
  if (facts.at_launch)
    summary.by_address = window(access.address + start_of(facts, access), access.bytes());
  return summary;
}

// The verdict if the accesses may meet. Whether they do is known only if nothing was approximated.
Verdict certainty(const Facts& facts, const Access& write, const Ingredients& a,
                  const Access& other, const Ingredients& b) {
  if (write.array() != other.array()) return Verdict::Dependent;
  if (!a.varies && !b.varies && !a.data && !b.data && a.inputs == b.inputs &&
      (facts.at_launch || (!a.nonlinear && !b.nonlinear && write.certain && other.certain))) {
    return Verdict::Dependent;
  }
  const bool unknown_distance = a.inputs != b.inputs && (a.fixed_data || b.fixed_data);
  if (a.data || b.data || unknown_distance) return Verdict::Undecided;
  const bool exact = write.certain && other.certain && !a.nonlinear && !b.nonlinear;
  if (facts.at_launch) return exact ? Verdict::Dependent : Verdict::Undecided;
  const bool same_for_any_arguments = exact && write.in_item == other.in_item &&
                                      a.inputs == b.inputs && !a.mixes_counters &&
                                      !b.mixes_counters;
  return same_for_any_arguments ? Verdict::Dependent : Verdict::AtLaunch;
}

class ConflictSearch {
 public:
  ConflictSearch(const Facts& facts, ArrayId array, StmtId loop)
      : facts_(facts), array_(array), loop_(loop), counter_(facts.stmts.at(loop).counter) {
    const std::vector<ArrayId>& aliases = facts.arrays.at(array).aliases;
    for (const Access& access : facts.accesses) {
      const bool related =
          access.array() == array || std::ranges::count(aliases, access.array()) > 0;
      if (related && std::ranges::count(access.loops, loop) > 0) entries_.push_back({&access});
    }
  }

  Conflict run() {
    for (Entry& write : entries_) {
      if (!is_own_write(write)) continue;
      for (Entry& other : entries_) {
        if (&other >= &write || !is_own_write(other)) compare(write, other);
        if (worst_.verdict == Verdict::Dependent) return worst_;
      }
    }
    return worst_;
  }

  std::optional<int64_t> pivot() {
    std::optional<int64_t> pivot;
    const Affine counter = Affine::of(counter_);
    for (Entry& write : entries_) {
      if (!is_own_write(write)) continue;
      for (Entry& other : entries_) {
        if (plainly_apart(write, other)) continue;
        const auto meets = [&](const Constraints& also) {
          return may_meet(*write.access, *other.access, also);
        };
        if (!pivot && !meets({})) continue;
        if (!pivot) pivot = writer_of(summary_of(write), summary_of(other));
        if (!pivot || meets({counter + -(*pivot + 1)}) || meets({counter * -1 + (*pivot - 1)}))
          return std::nullopt;
      }
    }
    return pivot;
  }

 private:
  struct Entry {
    const Access* access;
    std::optional<Summary> summary;  // Most never need one.
  };

  bool is_own_write(const Entry& entry) const {
    return entry.access->array() == array_ && entry.access->stmt->writes_memory();
  }

  const Summary& summary_of(Entry& entry) const {
    if (!entry.summary) entry.summary = summarise(facts_, *entry.access, loop_);
    return *entry.summary;
  }

  bool windows_separate(const Summary& a, const Summary& b, bool by_index) const {
    if (!by_index) return stay_apart(facts_, a.by_address, b.by_address, counter_);
    for (size_t k = 0; k < a.by_index.size(); ++k) {
      if (stay_apart(facts_, a.by_index[k], b.by_index[k], counter_)) return true;
    }
    return false;
  }

  bool may_meet(const Access& write, const Access& other, const Constraints& also = {}) const {
    const Meeting meeting(facts_, write, other, counter_);
    return meeting.possible_with_counter_ahead(1, also) ||
           (&write != &other && meeting.possible_with_counter_ahead(-1, also));
  }

  // There are very many pairs in a large loop, so these cheap tests come first.
  bool plainly_apart(Entry& first, Entry& second) const {
    const Access& write = *first.access;
    const Access& other = *second.access;
    const bool by_index = Meeting::by_index(facts_, write, other);
    return (by_index && counter_separates(write, other, counter_)) ||
           store_the_same(facts_, write, other) ||
           windows_separate(summary_of(first), summary_of(second), by_index);
  }

  // A guess at the iteration that writes where the other access stays.
  std::optional<int64_t> writer_of(const Summary& write, const Summary& other) const {
    const auto along = [&](const Window& moving, const Window& still) -> std::optional<int64_t> {
      if (moving.anchor.size() != 1 || moving.anchor[0].symbol != counter_ || !still.anchor.empty())
        return std::nullopt;
      const Wide step = moving.anchor[0].factor;
      const Wide ahead =
          step > 0 ? still.around.low - moving.around.low : moving.around.high - still.around.high;
      const Wide writer = floor_divide(ahead, absolute(step));
      if (writer < 0 || writer >= facts_.trips) return std::nullopt;
      return static_cast<int64_t>(writer);
    };
    for (size_t k = 0; k + 1 < std::min(write.by_index.size(), other.by_index.size()); ++k) {
      if (const auto writer = along(write.by_index[k], other.by_index[k])) return writer;
    }
    return along(write.by_address, other.by_address);
  }

  void compare(Entry& first, Entry& second) {
    if (plainly_apart(first, second)) return;
    const Access& write = *first.access;
    const Access& other = *second.access;
    const Summary& a = summary_of(first);
    const Summary& b = summary_of(second);
    const Verdict verdict = certainty(facts_, write, a.ingredients, other, b.ingredients);
    const bool writes_meet = worst_.writes_meet || other.stmt->writes_memory();
    const bool is_news = verdict > worst_.verdict || writes_meet != worst_.writes_meet;
    if (!is_news || !may_meet(write, other)) return;
    if (verdict > worst_.verdict) worst_ = {verdict, &write, &other};
    worst_.writes_meet = writes_meet;
  }

  const Facts& facts_;
  ArrayId array_;
  StmtId loop_;
  SymbolId counter_;
  std::vector<Entry> entries_;
  Conflict worst_;
};

}  // namespace

Conflict worst_conflict(const Facts& facts, ArrayId array, StmtId loop) {
  return ConflictSearch(facts, array, loop).run();
}

std::optional<int64_t> find_pivot(const Facts& facts, ArrayId array) {
  return ConflictSearch(facts, array, facts.region->loop().id).pivot();
}

bool may_overlap(const Facts& facts, const Access& a, const Access& b) {
  return Meeting(facts, a, b, facts.counter()).possible();
}

}  // namespace cyoffload::analysis
