#include "transform/simd/live_ranges.hpp"

#include <map>

#include "ir/walk.hpp"

namespace cyoffload::transform {

using namespace ir;

namespace {

// Each assignment starts a range. Ranges become one where a read may see either.
class RangeSplitter {
 public:
  explicit RangeSplitter(Region& region) : region_(region) {
    for (const State& state : region.state) kept_.insert(state.var);
    for (VarId id = 0; id < std::ssize(region.variables); ++id) {
      if (region.variables[id].in) kept_.insert(id);
    }
    for_each_stmt(region.body, [this](const Stmt& stmt) {
      if (stmt.assigns() && !kept_.contains(stmt.var)) sole_[stmt.var].insert(&stmt);
    });
    std::erase_if(sole_, [](const auto& entry) { return entry.second.size() > 1; });
  }

  void run() {
    Reaching reaching;
    walk(region_.body, reaching);
    edit_stmts(region_.body, [this](Stmt& stmt) {
      std::map<VarId, Expr> reads;
      for (const auto& [id, assignment] : seen_by_[&stmt])
        reads[id] = region_.read(name(assignment));
      edit_exprs(stmt, [&](const Expr& expr) { return substitute(expr, reads); });
      if (stmt.assigns() && !kept_.contains(stmt.var)) stmt.var = name(&stmt);
    });
  }

 private:
  using Reaching = std::map<VarId, std::set<const Stmt*>>;

  static void add_all(Reaching& into, const Reaching& more) {
    for (const auto& [id, assignments] : more)
      into[id].insert(assignments.begin(), assignments.end());
  }

  const Stmt* range_of(const Stmt* assignment) {
    const auto found = joined_.find(assignment);
    return found == joined_.end() ? assignment : found->second = range_of(found->second);
  }

  VarId name(const Stmt* assignment) {
    const auto [entry, fresh] = names_.try_emplace(range_of(assignment));
    if (fresh) {
      const Variable old = region_.variables[assignment->var];
      entry->second = region_.add_variable(old.name, old.type);
    }
    return entry->second;
  }

  void read(const Stmt& stmt, VarId id, const std::set<const Stmt*>& assignments) {
    for (const Stmt* assignment : assignments) {
      const Stmt* first = seen_by_[&stmt].try_emplace(id, assignment).first->second;
      const Stmt *one = range_of(first), *other = range_of(assignment);
      if (one != other) joined_[other] = one;
    }
  }

  void walk(const Block& block, Reaching& reaching) {
    for (const Stmt& stmt : block) {
      for_each_read(stmt, [&](VarId id) {
        if (!kept_.contains(id)) read(stmt, id, (sole_.contains(id) ? sole_ : reaching)[id]);
      });
      if (stmt.assigns() && !kept_.contains(stmt.var) && !sole_.contains(stmt.var))
        reaching[stmt.var] = {&stmt};
      if (stmt.kind == Kind::If) {
        Reaching taken = reaching;
        walk(stmt.body, taken);
        walk(stmt.otherwise, reaching);
        add_all(reaching, taken);
      } else if (stmt.is_loop()) {
        walk_loop(stmt, reaching);
      } else if (stmt.kind == Kind::Block) {
        walk(stmt.body, reaching);
        add_all(reaching, at_exits_[stmt.number]);
      } else if (stmt.kind == Kind::Exit) {
        add_all(at_exits_[stmt.number], reaching);
        reaching.clear();
      }
    }
  }

  // What came round on an earlier visit is kept, so that nested loops settle quickly.
  void walk_loop(const Stmt& loop, Reaching& reaching) {
    Reaching& at_start = at_starts_[&loop];
    add_all(at_start, reaching);
    Reaching before;
    do {
      reaching = before = at_start;
      walk(loop.body, reaching);
      add_all(at_start, reaching);
    } while (before != at_start);
    reaching = loop.kind == Kind::For ? at_start : Reaching{};
  }

  Region& region_;
  std::set<VarId> kept_;
  Reaching sole_;  // Most variables are assigned once. Each branch would have to copy them all.
  std::map<const Stmt*, const Stmt*> joined_;
  std::map<const Stmt*, std::map<VarId, const Stmt*>> seen_by_;
  std::map<const Stmt*, VarId> names_;
  std::map<const Stmt*, Reaching> at_starts_;
  std::map<int, Reaching> at_exits_;
};

}  // namespace

Region split_live_ranges(Region region) {
  RangeSplitter(region).run();
  return region;
}

}  // namespace cyoffload::transform
