#include "analysis/interpret.hpp"

#include <algorithm>
#include <deque>
#include <utility>

#include "analysis/access.hpp"
#include "analysis/drift.hpp"
#include "analysis/values.hpp"
#include "ir/walk.hpp"

namespace cyoffload::analysis {

using namespace ir;

namespace {

struct Binding {
  const Known* known = nullptr;  // Null when nothing is known.
  uint32_t stale = 0;  // Bit d: it may date from an earlier iteration of the loop at depth d.
};

struct Environment {
  bool reachable = true;
  std::vector<Binding> variables;
  Path path;
};

struct OpenLoop {
  StmtId id;
  std::set<VarId> assigned;
  Path path;                                 // At its start.
  std::map<VarId, const Known*> afterwards;  // The variables that only drift in it.
};

struct OpenLabel {
  size_t depth = 0;  // Of the loops around its block.
  Environment exits{.reachable = false};
  int exit_count = 0;
};

class Interpreter {
 public:
  Interpreter(Facts& facts, const Limits& limits)
      : facts_(facts),
        limits_(limits),
        region_(*facts.region),
        values_(facts.symbols, facts.at_launch, [this](VarId id) { return read(id); }),
        labels_(region_.label_count) {}

  Limits run() {
    bind_inputs();
    for_each_stmt(region_.body, [this](const Stmt& stmt) {
      if (stmt.writes_memory()) written_.insert(stmt.place.array);
    });
    run_block(region_.body);
    std::erase_if(assigned_values_, [this](const auto& entry) {
      return !read_unknown_.contains(entry.first) || region_.variables[entry.first].in;
    });
    return assigned_values_;
  }

 private:
  void bind_inputs() {
    now_.variables.resize(region_.variables.size());
    const std::set<VarId> assigned = assigned_in(region_.body);
    for (VarId id = 0; id < static_cast<VarId>(region_.variables.size()); ++id) {
      const Variable& var = region_.variables[id];
      if (!var.in || assigned.contains(id)) continue;
      if (facts_.at_launch && !var.type.is_float()) {
        bool exact = true;
        bind(id, values_.evaluate(constant(var.type, facts_.values[id]), now_.path, exact));
        facts_.relied_on.push_back(id);
      } else {
        bind(id, values_.unknown(var.type, 0, false));
      }
    }
  }

  void bind(VarId id, Known known) {
    now_.variables[id] = {&known_.emplace_back(std::move(known)), 0};
  }

  uint32_t open_loop_bits() const { return (1U << loops_.size()) - 1; }

  Known read(VarId id) {
    Binding& binding = now_.variables[id];
    for (size_t depth = 0; binding.stale >> depth != 0; ++depth) {
      if ((binding.stale >> depth & 1) != 0)
        facts_.stmts[loops_[depth].id].carried.emplace(id, line_);
    }
    if (binding.known == nullptr) binding.known = any_value_of(id);
    return *binding.known;
  }

  const Known* any_value_of(VarId id) {
    const Known& known =
        known_.emplace_back(values_.unknown(region_.variables[id].type, open_loop_bits(), true));
    read_unknown_.insert(id);
    if (const auto limit = limits_.find(id); limit != limits_.end())
      facts_.symbols.back().range = limit->second;
    return &known;
  }

  // Any value that a variable comes to by drifting from `start`.
  const Known* drifted(VarId id, const Affine& start, int drift) {
    const Known* known = any_value_of(id);
    // No loop lasts long enough for small steps to go this far, so `j + 1` cannot wrap.
    constexpr Wide kFar = Wide{1} << 61;
    const bool starts_near = range_of(start, facts_.symbols, {}).within({-kFar, kFar});
    Symbol& symbol = facts_.symbols.back();
    symbol.bounds = {(*known->form - start) * drift};
    if (starts_near) {
      symbol.range = {std::max(symbol.range.low, -2 * kFar), std::min(symbol.range.high, 2 * kFar)};
    }
    return known;
  }

  void assign(const Stmt& stmt, Known value) {
    if (region_.variables[stmt.var].type.is_integer()) {
      const Range values = range_of(*value.form, facts_.symbols, now_.path.constraints);
      const int drift = drift_of(stmt);
      // A step down raises nothing, and one up lowers nothing.
      Range& all = assigned_values_.try_emplace(stmt.var, values).first->second;
      if (drift <= 0) all.low = std::min(all.low, values.low);
      if (drift >= 0) all.high = std::max(all.high, values.high);
    }
    bind(stmt.var, std::move(value));
  }

  Known evaluate(const Expr& expr, StmtFacts& about) {
    Known known = values_.evaluate(expr, now_.path, about.exact);
    about.varies |= known.varies;
    about.from_data |= known.from_data;
    return known;
  }

  void run_block(const Block& block) {
    for (const Stmt& stmt : block) {
      if (!now_.reachable) return;
      line_ = stmt.line;
      facts_.stmts[stmt.id].reached = true;
      run_stmt(stmt, facts_.stmts[stmt.id]);
    }
  }

  void run_stmt(const Stmt& stmt, StmtFacts& about) {
    switch (stmt.kind) {
      case Kind::Set:
        return assign(stmt, evaluate(stmt.operands[0], about));
      case Kind::Load:
      case Kind::Store:
      case Kind::Update:
        return run_access(stmt, about);
      case Kind::If:
        return run_branch(stmt, about);
      case Kind::For:
        return run_for(stmt, about);
      case Kind::Loop:
        run_loop(stmt, about);
        return;
      case Kind::Block:
        return run_labelled(stmt);
      case Kind::Exit:
        return run_exit(stmt);
      case Kind::Allocate:
        about.trips = range_of(*evaluate(stmt.operands[0], about).form, facts_.symbols,
                               now_.path.constraints);
        return;
      default:
        ++stops_;
        now_.reachable = false;
    }
  }

  void run_access(const Stmt& stmt, StmtFacts& about) {
    Access access{.stmt = &stmt, .certain = open_branches_ == 0 && open_exits_ == 0};
    for (const OpenLoop& loop : loops_) access.loops.push_back(loop.id);
    for (const Expr& index : stmt.place.indexes)
      access.indexes.push_back(*evaluate(index, about).form);
    access.offset = *evaluate(stmt.place.offset, about).form;
    access.constraints = now_.path.constraints;
    if (stmt.kind == Kind::Load) {
      const uint32_t varies = written_.contains(stmt.place.array) ? open_loop_bits() : about.varies;
      assign(stmt, values_.unknown(stmt.element, varies, true));
    } else {
      StmtFacts of_value;  // The statement's own facts are about its place.
      evaluate(stmt.operands[0], of_value);
    }
    locate(access, facts_);
    about.access = static_cast<int>(facts_.accesses.size());
    facts_.accesses.push_back(std::move(access));
  }

  void run_branch(const Stmt& stmt, StmtFacts& about) {
    const Known condition = evaluate(stmt.operands[0], about);
    about.may_take = condition.constant() != 0;
    about.may_skip = condition.constant() != 1;
    // No launch can disprove the wraparound of `a[i - 1]` with `i` from 0.
    about.from_data |= !facts_.at_launch && stmt.unlikely && !condition.constant() &&
                       holds_at_first(condition.if_true);
    // A build expects what a launch will have to show.
    const bool expected_away =
        !facts_.at_launch && stmt.unlikely && !about.from_data && about.may_skip;
    if (condition.constant() || expected_away)
      return run_block(about.may_skip ? stmt.otherwise : stmt.body);
    ++open_branches_;
    Environment other = now_;
    now_.path.assume(condition.if_true);
    run_block(stmt.body);
    std::swap(now_, other);
    now_.path.assume(condition.if_false);
    run_block(stmt.otherwise);
    --open_branches_;
    merge(now_, std::move(other), condition);
  }

  // Whether the condition holds when every counter is 0.
  bool holds_at_first(const Constraints& constraints) const {
    return constraints.size() == 1 &&
           std::ranges::all_of(
               constraints[0].terms,
               [&](const Term& term) { return facts_.symbols[term.symbol].counts != kNoStmt; }) &&
           constraints[0].constant >= 0;
  }

  void run_for(const Stmt& stmt, StmtFacts& about) {
    const Known begin = evaluate(stmt.operands[0], about);
    const Affine span = *evaluate(stmt.operands[1], about).form - *begin.form;
    const Wide step = stmt.operands[2]->value.i;
    const Range spans = range_of(span, facts_.symbols, now_.path.constraints);
    const auto steps_in = [step](Wide length) {
      return std::max<Wide>(0, floor_divide(length + step - 1, step));
    };
    about.trips = {steps_in(spans.low), steps_in(spans.high)};
    if (step == 1) about.trip_count = span;
    if (about.trips.single()) about.trip_count = Affine{about.trips.low, {}};
    about.counter = static_cast<SymbolId>(facts_.symbols.size());
    const Affine advance = Affine::of(about.counter) * step;
    const uint32_t bit = 1U << loops_.size();
    // An index that counts up to a length read from memory is as unknown as one read from there.
    facts_.symbols.push_back({.range = {0, about.trips.high - 1},
                              .counts = stmt.id,
                              .varies = bit,
                              .from_data = facts_.at_launch && from_data(span, facts_.symbols)});
    if (!span.is_constant()) facts_.symbols.back().bounds = {span - advance + -1};
    if (about.trips.high == 0) return;
    Environment skipped = about.trips.low == 0 ? now_ : Environment{.reachable = false};
    bind(stmt.var, {.form = *begin.form + advance,
                    .varies = begin.varies | bit,
                    .from_data = begin.from_data});
    for (const auto& [id, known] : run_loop(stmt, about)) {
      if (skipped.reachable) skipped.variables[id].known = known;
    }
    merge(now_, std::move(skipped), {.from_data = about.from_data});
  }

  // One iteration stands for all, since it starts knowing nothing of what the loop assigns.
  // Returns what is known afterwards of the variables that only drift.
  std::map<VarId, const Known*> run_loop(const Stmt& stmt, StmtFacts& about) {
    const uint32_t bit = 1U << loops_.size();
    loops_.push_back({stmt.id, assigned_in(stmt.body), now_.path});
    const std::map<VarId, int> drifts = drifts_in(stmt.body);
    for (const VarId id : loops_.back().assigned) {
      Binding& binding = now_.variables[id];
      const Known* start = std::exchange(binding.known, nullptr);
      binding.stale |= bit;
      if (start == nullptr || !drifts.contains(id)) continue;
      loops_.back().afterwards[id] = drifted(id, *start->form, drifts.at(id));
      binding.known = drifted(id, *start->form, drifts.at(id));
    }
    const size_t first_access = facts_.accesses.size();
    const int exits = open_exits_;
    const int stops = stops_;
    run_block(stmt.body);
    about.runs_to_end = open_exits_ == exits && stops_ == stops;
    if (open_exits_ != exits) {
      for (size_t k = first_access; k < facts_.accesses.size(); ++k)
        facts_.accesses[k].certain = false;
    }
    leave_loops(now_, loops_.size() - 1);
    auto afterwards = std::move(loops_.back().afterwards);
    loops_.pop_back();
    if (stmt.kind == Kind::Loop) now_.reachable = false;
    return afterwards;
  }

  // Forgets what belongs to the loops from that depth on.
  void leave_loops(Environment& environment, size_t depth) const {
    if (depth >= loops_.size()) return;
    for (const VarId id : loops_[depth].assigned) {
      environment.variables[id] = {nullptr, environment.variables[id].stale & ((1U << depth) - 1)};
    }
    for (const auto& [id, known] : loops_[depth].afterwards)
      environment.variables[id].known = known;
    environment.path = loops_[depth].path;
  }

  void run_labelled(const Stmt& stmt) {
    OpenLabel& label = labels_[stmt.number];
    label.depth = loops_.size();
    run_block(stmt.body);
    open_exits_ -= label.exit_count;
    merge(now_, std::move(label.exits), any_chooser());
  }

  void run_exit(const Stmt& stmt) {
    OpenLabel& label = labels_[stmt.number];
    Environment leaving = now_;
    leave_loops(leaving, label.depth);
    merge(label.exits, std::move(leaving), any_chooser());
    ++label.exit_count;
    ++open_exits_;
    now_.reachable = false;
  }

  Known any_chooser() const { return {.varies = open_loop_bits(), .from_data = true}; }

  void merge(Environment& into, Environment other, const Known& chooser) {
    if (!other.reachable) return;
    if (!into.reachable) {
      into = std::move(other);
      return;
    }
    // A launch knows which way went what only the arguments decide, so a build hopes for the best.
    const bool hopeful = !facts_.at_launch && !chooser.from_data && chooser.varies == 0;
    for (size_t id = 0; id < into.variables.size(); ++id) {
      Binding& mine = into.variables[id];
      const Binding& theirs = other.variables[id];
      mine.stale = hopeful ? mine.stale & theirs.stale : mine.stale | theirs.stale;
      if (mine.known == theirs.known) continue;
      if (mine.known == nullptr || theirs.known == nullptr) {
        mine.known = nullptr;
      } else {
        mine.known =
            &known_.emplace_back(values_.either(region_.variables[id].type, *mine.known, into.path,
                                                *theirs.known, other.path, chooser));
      }
    }
    into.path.keep_common_part(other.path);
  }

  Facts& facts_;
  const Limits& limits_;
  const Region& region_;
  Values values_;
  std::deque<Known> known_;
  std::set<ArrayId> written_;
  Limits assigned_values_;
  std::set<VarId> read_unknown_;
  Environment now_;
  std::vector<OpenLoop> loops_;
  std::vector<OpenLabel> labels_;
  int line_ = 0;
  int open_branches_ = 0;  // Undecided ones around the statement.
  int open_exits_ = 0;     // Seen so far, to blocks that are still open.
  int stops_ = 0;          // `fail` and `leave` seen so far.
};

}  // namespace

Limits interpret(Facts& facts, const Limits& limits) { return Interpreter(facts, limits).run(); }

}  // namespace cyoffload::analysis
