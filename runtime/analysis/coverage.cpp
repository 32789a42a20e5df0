#include "analysis/coverage.hpp"

#include <algorithm>
#include <map>

#include "ir/walk.hpp"

namespace cyoffload::analysis {

using namespace ir;

namespace {

constexpr size_t kMaxSections = 64;

// What has been written on every path to a point. Nothing means that no path leads there.
using Written = std::optional<std::vector<Section>>;

SymbolId last_symbol(const Section& section) {
  SymbolId last = -1;
  for (const Interval& interval : section) {
    for (const Affine* form : {&interval.first, &interval.last}) {
      if (!form->is_constant()) last = std::max(last, form->terms.back().symbol);
    }
  }
  return last;
}

// What a section that moves with a counter covers in that many iterations, if it leaves no gaps.
std::optional<Section> swept(Section section, SymbolId counter, const Affine& iterations) {
  int moving = 0;
  for (Interval& interval : section) {
    const Wide step = interval.first.factor_of(counter);
    if (step != interval.last.factor_of(counter)) return std::nullopt;
    if (step == 0) continue;
    if (interval.last - interval.first != Affine{absolute(step) - 1, {}}) return std::nullopt;
    const Affine own = Affine::of(counter) * step;
    interval = {interval.first - own, interval.last - own};
    Affine& far_end = step > 0 ? interval.last : interval.first;
    far_end = far_end + (iterations + -1) * step;
    ++moving;
  }
  return moving == 1 ? std::optional(section) : std::nullopt;
}

bool always_by_index(const Facts& facts, ArrayId array) {
  return std::ranges::all_of(facts.accesses, [array](const Access& access) {
    return access.array() != array || access.by_index;
  });
}

class Tracker {
 public:
  Tracker(const Facts& facts, ArrayId array)
      : facts_(facts),
        array_(array),
        by_index_(!facts.at_launch || always_by_index(facts, array)) {}

  Coverage run() {
    Written written = std::vector<Section>();
    walk(facts_.region->loop().body, written, true);
    Coverage coverage{.writes_before_reading = covered_};
    const SymbolId counter = facts_.counter();
    for (const Section& section : written.value_or(std::vector<Section>())) {
      const bool holds_all = std::ranges::all_of(facts_.accesses, [&](const Access& access) {
        return access.array() != array_ ||
               contains(section, section_of(access), access.constraints);
      });
      if (holds_all && last_symbol(section) <= counter) coverage.whole = section;
    }
    return coverage;
  }

 private:
  Section section_of(const Access& access) const {
    Section section;
    if (by_index_) {
      for (const Affine& index : access.indexes) section.push_back({index, index});
    }
    const Affine& start = by_index_ ? access.offset : access.address;
    section.push_back({start, start + (access.bytes() - 1)});
    return section;
  }

  bool at_most(const Affine& a, const Affine& b, const Constraints& constraints = {}) const {
    return never_negative(b - a, facts_.symbols, constraints);
  }

  bool contains(const Section& outer, const Section& inner,
                const Constraints& constraints = {}) const {
    return std::ranges::equal(outer, inner, [&](const Interval& a, const Interval& b) {
      return at_most(a.first, b.first, constraints) && at_most(b.last, a.last, constraints);
    });
  }

  // The two as one section, if they differ along one axis, where `b` starts right after `a`.
  std::optional<Section> extended(Section a, const Section& b) const {
    const auto [mine, theirs] = std::ranges::mismatch(a, b);
    if (mine == a.end() || !std::equal(mine + 1, a.end(), theirs + 1)) return std::nullopt;
    if (mine->last + 1 != theirs->first) return std::nullopt;
    mine->last = theirs->last;
    return a;
  }

  // The parts stay listed too, since either may turn out to be empty and shorten the union.
  void add(std::vector<Section>& sections, const Section& section) const {
    if (std::ranges::count(sections, section) > 0) return;
    if (sections.size() == kMaxSections) sections.erase(sections.begin());
    std::vector<Section> unions;
    for (const Section& earlier : sections) {
      for (const auto& both : {extended(earlier, section), extended(section, earlier)}) {
        if (both) unions.push_back(*both);
      }
    }
    const auto is_redundant = [&](const Section& part) {
      return std::ranges::any_of(unions,
                                 [&](const Section& whole) { return contains(whole, part); });
    };
    std::erase_if(sections, is_redundant);
    if (!is_redundant(section)) sections.push_back(section);
    for (const Section& both : unions) add(sections, both);
  }

  void meet(Written& into, const Written& other) const {
    if (!into || !other) {
      if (!into) into = other;
      return;
    }
    std::erase_if(*into,
                  [&](const Section& section) { return std::ranges::count(*other, section) == 0; });
  }

  void walk(const Block& block, Written& written, bool check) {
    for (const Stmt& stmt : block) {
      const StmtFacts& about = facts_.stmts[stmt.id];
      if (!written || !about.reached) return;
      if (stmt.touches_memory() && stmt.place.array == array_) {
        touch(*facts_.access(stmt), *written, check);
      } else if (stmt.kind == Kind::If) {
        walk_branch(stmt, written, check);
      } else if (stmt.is_loop()) {
        walk_loop(stmt, written, check);
      } else if (stmt.kind == Kind::Block) {
        exits_[stmt.number].reset();
        walk(stmt.body, written, check);
        meet(written, exits_[stmt.number]);
      } else if (stmt.kind == Kind::Exit || stmt.kind == Kind::Fail || stmt.kind == Kind::Leave) {
        if (stmt.kind == Kind::Exit) meet(exits_[stmt.number], written);
        written.reset();
      }
    }
  }

  void touch(const Access& access, std::vector<Section>& sections, bool check) {
    const Section section = section_of(access);
    if (check && access.stmt->reads_memory()) {
      covered_ = covered_ && std::ranges::any_of(sections, [&](const Section& earlier) {
                   return contains(earlier, section, access.constraints);
                 });
    }
    if (access.stmt->writes_memory()) add(sections, section);
  }

  void walk_branch(const Stmt& stmt, Written& written, bool check) {
    const StmtFacts& about = facts_.stmts[stmt.id];
    Written taken = about.may_take ? written : std::nullopt;
    if (!about.may_skip) written.reset();
    walk(stmt.body, taken, check);
    walk(stmt.otherwise, written, check);
    meet(written, taken);
  }

  void walk_loop(const Stmt& stmt, Written& written, bool check) {
    const StmtFacts& about = facts_.stmts[stmt.id];
    Written each = std::vector<Section>();
    const auto exits = exits_;
    walk(stmt.body, each, false);
    // An exit from the loop is credited only with what was written before the loop.
    for (auto& [label, at_exit] : exits_) {
      const auto before = exits.find(label);
      if (before == exits.end() || at_exit == before->second) continue;
      at_exit = before->second;
      meet(at_exit, written);
    }
    if (check) {
      const auto settled = exits_;
      Written inside = written;
      if (stmt.kind == Kind::For && each)
        add_swept(*inside, *each, about, Affine::of(about.counter));
      walk(stmt.body, inside, true);
      exits_ = settled;
    }
    if (stmt.kind == Kind::Loop) return written.reset();
    if (!each) return;
    if (about.trip_count) add_swept(*written, *each, about, *about.trip_count);
    for (const Section& section : *each) {
      if (about.trips.low > 0 && last_symbol(section) < about.counter) add(*written, section);
    }
  }

  void add_swept(std::vector<Section>& sections, const std::vector<Section>& each,
                 const StmtFacts& loop, const Affine& iterations) const {
    for (const Section& section : each) {
      if (last_symbol(section) != loop.counter) continue;
      if (const auto all = swept(section, loop.counter, iterations)) add(sections, *all);
    }
  }

  const Facts& facts_;
  ArrayId array_;
  bool by_index_;
  bool covered_ = true;
  std::map<int, Written> exits_;
};

}  // namespace

Coverage coverage_of(const Facts& facts, ArrayId array) { return Tracker(facts, array).run(); }

}  // namespace cyoffload::analysis
