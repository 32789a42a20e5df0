#include "compile/cpu_lanes.hpp"

#include <algorithm>

#include "analysis/access.hpp"
#include "analysis/precision.hpp"
#include "compile/cpu_cost.hpp"
#include "ir/walk.hpp"
#include "transform/loops.hpp"
#include "transform/simd/align.hpp"
#include "transform/simd/interchange.hpp"
#include "transform/simd/pack.hpp"
#include "transform/simd/shapes.hpp"
#include "transform/simd/spread.hpp"

namespace cyoffload::compile {

using namespace ir;
using namespace transform;
using analysis::Facts;
using analysis::Sharing;
using analysis::Verdict;

namespace {

// Beyond these the code would take too long to compile.
constexpr int kMostStatements = 1500, kMostLoops = 32;
constexpr int64_t kMostLaneArrayBytes = 2048;

// Whether lanes that write in order leave what the iterations would, wherever they write.
bool writes_in_order(const Stmt& loop, ArrayId array) {
  Block accesses;
  bool nested = false;
  for_each_stmt(loop.body, [&](const Stmt& stmt) {
    const auto touches = [&](const Stmt& each) {
      return each.touches_memory() && each.place.array == array;
    };
    if (touches(stmt)) accesses.push_back(stmt);
    nested |= stmt.is_loop() && any_stmt(stmt.body, touches);
  });
  return (accesses.size() == 1 && !nested) || std::ranges::all_of(accesses, [&](const Stmt& stmt) {
           return stmt.kind == Kind::Update && stmt.op == accesses[0].op &&
                  stmt.element == accesses[0].element && stmt.operands[0]->type.is_integer() &&
                  stmt.element.is_integer();
         });
}

// Lanes' copies are interleaved element by element.
bool can_interleave(const Region& region, const Facts& facts, const Stmt& loop, ArrayId array) {
  int size = 0;
  return region.arrays[array].itemsize <= kMostLaneArrayBytes &&
         !any_stmt(loop.body, [&](const Stmt& stmt) {
           if (!stmt.touches_memory() || stmt.place.array != array) return false;
           if (size == 0) size = stmt.element.bytes();
           const analysis::Access* access = facts.access(stmt);
           return size != stmt.element.bytes() ||
                  (access && !analysis::is_multiple(access->offset, size));
         });
}

bool memory_allows(Draft& draft, const Facts& facts, Widening& widening) {
  const Stmt& loop = *find_loop(draft.region.body, widening.loop);
  const Shapes shapes(draft.region, loop);
  const bool outermost = widening.loop == facts.region->loop().id;
  for (const ArrayId array : written_in(loop.body)) {
    if (shapes.is_per_lane(array)) {
      if (!can_interleave(draft.region, facts, loop, array)) return false;
    } else if (array >= std::ssize(facts.arrays)) {
      return false;
    } else if (outermost) {
      const Sharing sharing = facts.arrays[array].sharing;
      if (sharing == Sharing::Accumulated) continue;
      if (sharing == Sharing::Scratch) return false;
      draft.assumptions.separate.insert(array);
      widening.distinct.insert(array);
    } else if (analysis::conflicts_within(facts, widening.loop, array) <= Verdict::AtLaunch) {
      draft.assumptions.unconflicted.emplace(widening.loop, array);
      widening.distinct.insert(array);
    } else {
      if (!writes_in_order(loop, array)) return false;
      draft.assumptions.unaliased = true;
    }
  }
  return true;
}

bool arrange(Draft& draft, const Facts& facts, const LaneChoice& choice) {
  Widening widening{.loop = choice.loop, .host_math = analysis::needs_host_math(*facts.region)};
  Region& region = draft.region;
  const StmtId outermost = facts.region->loop().id;
  if (find_loop(region.body, choice.loop) == nullptr || !memory_allows(draft, facts, widening))
    return false;
  if (choice.interchanged) {
    if (!allow_interchange(draft, facts)) return false;
    region = interchange(std::move(region), outermost, integer(kInterchangedRows));
  }
  std::set<VarId> state;
  const Stmt& loop = *find_loop(region.body, choice.loop);
  // Lanes fold integers by themselves, unless an error could cut that short.
  std::map<VarId, Op> folds;
  if (!region.state.empty() && !escapes(loop.body)) folds = Shapes(region, loop).folds();
  for (const State& entry : region.state) {
    if (folds.contains(entry.var) && entry.identity->type.is_integer()) continue;
    if (entry.commutes || choice.loop == outermost) state.insert(entry.var);
  }
  region = spread_state(std::move(region), choice.loop, state);
  const size_t arrays = region.arrays.size();
  region = pack_repeated_loads(std::move(region), choice.loop, draft.assumptions);
  // Walking down columns breaks up the streams of memory, which only a packed block makes up for.
  if (choice.interchanged && region.arrays.size() == arrays) return false;
  region = align_inner_loops(std::move(region), choice.loop);
  draft.widenings.push_back(std::move(widening));
  return Shapes(region, *find_loop(region.body, choice.loop)).possible();
}

double total_saving(const std::vector<LaneChoice>& choices) {
  double total = 0;
  for (const LaneChoice& choice : choices) total += choice.saving;
  return total;
}

class Chooser {
 public:
  Chooser(const Draft& draft, const Facts& facts)
      : draft_(draft), facts_(facts), scalar_cycles_(estimate_cycles(draft)) {}

  std::vector<LaneChoice> best_in(const Block& block) const {
    std::vector<LaneChoice> choices;
    for (const Stmt& stmt : block) {
      std::vector<LaneChoice> best = best_in(stmt.body);
      if (stmt.kind == Kind::For && stmt.id != kNoStmt) consider({stmt.id}, best);
      if (stmt.kind == Kind::For && stmt.id == facts_.region->loop().id) {
        if (const Stmt* inner = sole_inner_loop(stmt)) consider({inner->id, true}, best);
      }
      for (const auto& more : {best, best_in(stmt.otherwise)}) {
        choices.insert(choices.end(), more.begin(), more.end());
      }
    }
    return choices;
  }

  bool pays(const std::vector<LaneChoice>& choices) const {
    return total_saving(choices) > 0.2 * scalar_cycles_;
  }

 private:
  void consider(LaneChoice choice, std::vector<LaneChoice>& best) const {
    const auto arranged = arrange_lanes(draft_, facts_, {choice});
    if (!arranged) return;
    choice.saving = scalar_cycles_ - estimate_cycles(*arranged);
    if (choice.saving > std::max(total_saving(best), 0.01 * scalar_cycles_)) best = {choice};
  }

  const Draft& draft_;
  const Facts& facts_;
  const double scalar_cycles_;
};

}  // namespace

std::vector<LaneChoice> choose_lanes(const Draft& draft, const Facts& facts) {
  int statements = 0, loops = 0;
  for_each_stmt(draft.region.body, [&](const Stmt& stmt) {
    ++statements;
    loops += stmt.is_loop();
  });
  if (statements > kMostStatements || loops > kMostLoops) return {};
  const Chooser chooser(draft, facts);
  std::vector<LaneChoice> choices = chooser.best_in(draft.region.body);
  std::ranges::stable_sort(choices, std::greater(), &LaneChoice::saving);
  return chooser.pays(choices) ? choices : std::vector<LaneChoice>{};
}

std::optional<Draft> arrange_lanes(Draft draft, const Facts& facts,
                                   const std::vector<LaneChoice>& choices) {
  for (const LaneChoice& choice : choices) {
    if (!arrange(draft, facts, choice)) return std::nullopt;
  }
  return draft;
}

bool allow_interchange(Draft& draft, const Facts& facts) {
  const Stmt& rows = *find_loop(draft.region.body, facts.region->loop().id);
  if (!draft.region.state.empty() || !can_interchange(rows)) return false;
  const StmtId columns = sole_inner_loop(rows)->id;
  // The loads before the inner loop will be repeated between its writes.
  draft.assumptions.unaliased |=
      any_stmt(Block(rows.body.begin(), rows.body.end() - 1), &Stmt::reads_memory);
  for (const ArrayId array : written_in(rows.body)) {
    if (!draft.region.arrays[array].on_host()) continue;
    if (facts.arrays[array].sharing != Sharing::Separate ||
        analysis::conflicts_within(facts, columns, array) > Verdict::AtLaunch)
      return false;
    draft.assumptions.separate.insert(array);
    draft.assumptions.unconflicted.emplace(columns, array);
  }
  return true;
}

double estimate_cycles(const Draft& draft) {
  std::set<StmtId> widened, host_math;
  for (const Widening& widening : draft.widenings) {
    widened.insert(widening.loop);
    host_math = widening.host_math;
  }
  return estimate_cycles(draft.region, widened, host_math);
}

}  // namespace cyoffload::compile
