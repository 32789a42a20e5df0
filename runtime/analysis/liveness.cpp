#include "analysis/liveness.hpp"

#include <algorithm>
#include <map>

#include "ir/walk.hpp"

namespace cyoffload::analysis {

using namespace ir;

namespace {

// Flows the set of live variables backwards through statements.
class Flow {
 public:
  // Sees each statement with what is live after it. False drops the statement from the flow.
  using Visitor = std::function<bool(const Stmt&, const Variables&)>;

  explicit Flow(Variables at_stop = {}, Visitor visit = nullptr)
      : at_stop_(std::move(at_stop)), visit_(std::move(visit)) {}

  void through(const Block& block, Variables& live, bool visiting) {
    for (auto stmt = block.rbegin(); stmt != block.rend(); ++stmt) {
      if (visiting && !visit_(*stmt, live)) continue;
      through_parts(*stmt, live, visiting);
      if (stmt->assigns()) live.erase(stmt->var);
      for_each_read(*stmt, [&](VarId id) { live.insert(id); });
    }
  }

 private:
  void through_parts(const Stmt& stmt, Variables& live, bool visiting) {
    if (stmt.kind == Kind::If) {
      Variables taken = live;
      through(stmt.body, taken, visiting);
      through(stmt.otherwise, live, visiting);
      live.merge(taken);
    } else if (stmt.is_loop()) {
      if (stmt.kind == Kind::Loop) live.clear();
      Variables at_start;
      through(stmt.body, at_start, false);
      live.merge(at_start);
      if (Variables at_end = live; visiting) through(stmt.body, at_end, true);
    } else if (stmt.kind == Kind::Block) {
      after_label_[stmt.number] = live;
      through(stmt.body, live, visiting);
    } else if (stmt.kind == Kind::Exit) {
      live = after_label_[stmt.number];
    } else if (stmt.kind == Kind::Fail || stmt.kind == Kind::Leave) {
      live = at_stop_;
    }
  }

  Variables at_stop_;
  Visitor visit_;
  std::map<int, Variables> after_label_;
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
  Variables live = results_of(region);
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
  Variables live;
  Flow().through(block, live, false);
  return live;
}

Variables carried_by(const Stmt& loop) {
  return common(live_into(loop.body), assigned_in(loop.body));
}

Variables live_out_of(const Region& region, const Stmt& loop) {
  Variables after;
  visit_with_live(region, [&](const Stmt& stmt, const Variables& live) {
    if (&stmt == &loop) after = live;
    return true;
  });
  return common(after, assigned_in(loop.body));
}

void drop_dead_code(Region& region) {
  for (bool changed = true; changed;) {
    const Variables useful = useful_variables(region);
    std::set<const Stmt*> dead;
    visit_with_live(region, [&](const Stmt& stmt, const Variables& live) {
      const bool is_dead =
          only_assigns(stmt) && !(live.contains(stmt.var) && useful.contains(stmt.var));
      if (is_dead) dead.insert(&stmt);
      return !is_dead;
    });
    changed = drop(region.body, dead, true);
  }
}

}  // namespace cyoffload::analysis
