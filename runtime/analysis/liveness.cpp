#include "analysis/liveness.hpp"

#include <algorithm>
#include <bit>
#include <map>

#include "ir/walk.hpp"

namespace cyoffload::analysis {

using namespace ir;

namespace {

// A set of variables that is cheap to copy, as each branch must.
class Live {
 public:
  bool contains(VarId id) const {
    return id / kBits < std::ssize(words_) && (words_[id / kBits] & bit_of(id)) != 0;
  }

  void insert(VarId id) {
    if (id / kBits >= std::ssize(words_)) words_.resize(id / kBits + 1);
    words_[id / kBits] |= bit_of(id);
  }

  void erase(VarId id) {
    if (contains(id)) words_[id / kBits] ^= bit_of(id);
  }

  void merge(const Live& other) {
    words_.resize(std::max(words_.size(), other.words_.size()));
    for (size_t k = 0; k < other.words_.size(); ++k) words_[k] |= other.words_[k];
  }

  Variables listed() const {
    Variables all;
    for (int k = 0; k < std::ssize(words_); ++k) {
      for (uint64_t rest = words_[k]; rest != 0; rest &= rest - 1)
        all.insert(all.end(), k * kBits + std::countr_zero(rest));
    }
    return all;
  }

 private:
  static constexpr int kBits = 64;
  static uint64_t bit_of(VarId id) { return uint64_t{1} << id % kBits; }

  std::vector<uint64_t> words_;
};

// Flows the set of live variables backwards through statements.
class Flow {
 public:
  // Sees each statement with what is live after it. False drops the statement from the flow.
  using Visitor = std::function<bool(const Stmt&, const Live&)>;

  explicit Flow(Live at_stop = {}, Visitor visit = nullptr)
      : at_stop_(std::move(at_stop)), visit_(std::move(visit)) {}

  void through(const Block& block, Live& live, bool visiting) {
    for (auto stmt = block.rbegin(); stmt != block.rend(); ++stmt) {
      if (visiting && !visit_(*stmt, live)) continue;
      through_parts(*stmt, live, visiting);
      if (stmt->assigns()) live.erase(stmt->var);
      for_each_read(*stmt, [&](VarId id) { live.insert(id); });
    }
  }

 private:
  void through_parts(const Stmt& stmt, Live& live, bool visiting) {
    if (stmt.kind == Kind::If) {
      Live taken = live;
      through(stmt.body, taken, visiting);
      through(stmt.otherwise, live, visiting);
      live.merge(taken);
    } else if (stmt.is_loop()) {
      if (stmt.kind == Kind::Loop) live = {};
      Live at_start;
      through(stmt.body, at_start, false);
      live.merge(at_start);
      if (Live at_end = live; visiting) through(stmt.body, at_end, true);
    } else if (stmt.kind == Kind::Block) {
      after_label_[stmt.number] = live;
      through(stmt.body, live, visiting);
    } else if (stmt.kind == Kind::Exit) {
      live = after_label_[stmt.number];
    } else if (stmt.kind == Kind::Fail || stmt.kind == Kind::Leave) {
      live = at_stop_;
    }
  }

  Live at_stop_;
  Visitor visit_;
  std::map<int, Live> after_label_;
};

Variables results_of(const Region& region) {
  Variables results;
  for (const State& state : region.state) results.insert(state.var);
  for (VarId id = 0; id < static_cast<VarId>(region.variables.size()); ++id) {
    if (region.variables[id].out) results.insert(id);
  }
  return results;
}

void visit_with_live(const Region& region, const Flow::Visitor& visit) {
  Live live;
  for (const VarId id : results_of(region)) live.insert(id);
  Flow(live, visit).through(region.body, live, true);
}

Variables common(const Variables& a, const Variables& b) {
  Variables both;
  std::ranges::set_intersection(a, b, std::inserter(both, both.end()));
  return both;
}

bool only_assigns(const Stmt& stmt) { return stmt.kind == Kind::Set || stmt.kind == Kind::Load; }

// Liveness alone would keep a count that only feeds itself.
Variables useful_variables(const Region& region) {
  std::map<VarId, std::vector<VarId>> sources;
  const Variables results = results_of(region);
  std::vector<VarId> pending(results.begin(), results.end());
  for_each_stmt(region.body, [&](const Stmt& stmt) {
    for_each_read(
        stmt, [&](VarId id) { (only_assigns(stmt) ? sources[stmt.var] : pending).push_back(id); });
  });
  Variables useful;
  while (!pending.empty()) {
    const VarId id = pending.back();
    pending.pop_back();
    if (useful.insert(id).second)
      pending.insert(pending.end(), sources[id].begin(), sources[id].end());
  }
  return useful;
}

bool drop(Block& block, const std::set<const Stmt*>& dead, bool outermost) {
  bool changed = false;
  Block kept;
  for (Stmt& stmt : block) {
    changed |= drop(stmt.body, dead, false);
    changed |= drop(stmt.otherwise, dead, false);
    const bool holds_statements =
        stmt.kind == Kind::If || stmt.kind == Kind::Block || (stmt.kind == Kind::For && !outermost);
    const bool hollow = holds_statements && stmt.body.empty() && stmt.otherwise.empty();
    if (!hollow && !dead.contains(&stmt)) kept.push_back(std::move(stmt));
  }
  changed |= kept.size() != block.size();
  block = std::move(kept);
  return changed;
}

}  // namespace

Variables live_into(const Block& block) {
  Live live;
  Flow().through(block, live, false);
  return live.listed();
}

Variables carried_by(const Stmt& loop) {
  return common(live_into(loop.body), assigned_in(loop.body));
}

Variables live_out_of(const Region& region, const Stmt& loop) {
  Variables after;
  visit_with_live(region, [&](const Stmt& stmt, const Live& live) {
    if (&stmt == &loop) after = live.listed();
    return true;
  });
  return common(after, assigned_in(loop.body));
}

void drop_dead_code(Region& region) {
  for (bool changed = true; changed;) {
    const Variables useful = useful_variables(region);
    std::set<const Stmt*> dead;
    visit_with_live(region, [&](const Stmt& stmt, const Live& live) {
      const bool is_dead =
          only_assigns(stmt) && !(live.contains(stmt.var) && useful.contains(stmt.var));
      if (is_dead) dead.insert(&stmt);
      return !is_dead;
    });
    changed = drop(region.body, dead, true);
  }
}

}  // namespace cyoffload::analysis
