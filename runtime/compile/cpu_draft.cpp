#include "compile/cpu_draft.hpp"

#include <algorithm>

#include "compile/cpu_function.hpp"
#include "compile/sample.hpp"
#include "ir/walk.hpp"
#include "transform/leaders.hpp"
#include "transform/loops.hpp"
#include "transform/promote.hpp"
#include "transform/simd/interchange.hpp"
#include "transform/simd/interior.hpp"
#include "transform/simd/lane_scratch.hpp"
#include "transform/simd/live_ranges.hpp"
#include "transform/simd/normalise.hpp"
#include "transform/simplify.hpp"
#include "transform/speculate.hpp"

namespace cyoffload::compile {

using namespace ir;
using namespace transform;
using analysis::Facts;

namespace {

// Shares of the ordinary draft's cycles. The first two make up for a wrong guess at the sizes.
constexpr double kMostWithEdges = 0.7, kMostWithLaneScratch = 0.6, kMostWithKeptGuards = 1.5;

// The inner loop whose iterations threads could divide when the region's own are too few.
StmtId divisible_loop(const Region& region, const Facts& facts) {
  const Stmt* inner = sole_inner_loop(region.loop());
  if (inner == nullptr || !region.state.empty()) return kNoStmt;
  const std::set<VarId> changed = changed_by(region.loop());
  const bool steady =
      !mentions_any(inner->operands[0], changed) && !mentions_any(inner->operands[1], changed);
  return steady && analysis::independence(facts, *inner) <= analysis::Verdict::AtLaunch ? inner->id
                                                                                        : kNoStmt;
}

void divide_loop(Region& region, StmtId id) {
  const auto once = [&](const char* field) {
    const VarId var = region.add_variable(field, kI64);
    region.body.insert(region.body.begin(), set(var, task_field(field)));
    return region.read(var);
  };
  const Expr first = once("inner_begin"), end = once("inner_end");
  Stmt& loop = *find_loop(region.body, id);
  const Expr begin = loop.operands[0];
  loop.operands[1] = add(begin, binary(Op::Min, sub(loop.operands[1], begin), end));
  loop.operands[0] = add(begin, first);
}

Draft make_draft(const Facts& facts, const std::set<StmtId>& kept_guards) {
  Draft draft;
  Region region = speculate(*facts.region, facts, draft.assumptions, kept_guards);
  region = promote_elements(std::move(region), facts, draft.assumptions);
  region = inline_indexes(split_live_ranges(normalise_steps(simplify(std::move(region)))));
  region = hold_leaders(std::move(region));
  draft.shared_loop = divisible_loop(region, facts);
  draft.region = bind_to_task(std::move(region));
  if (draft.shared_loop != kNoStmt) divide_loop(draft.region, draft.shared_loop);
  return draft;
}

double cycles_in_lanes(const Draft& general, const Facts& facts) {
  const Draft draft = specialised(general, unit_strides(general.region));
  double cycles = estimate_cycles(draft);
  for (const LaneChoice& choice : choose_lanes(draft, facts)) cycles -= choice.saving;
  return cycles;
}

// The guards that a typical launch takes without failing, such as that of `a[i - 1]` at 0.
std::set<StmtId> guards_taken_on_purpose(const Region& region, const std::set<StmtId>& dropped) {
  std::set<StmtId> guards;
  for_each_stmt(region.body, [&](const Stmt& stmt) {
    if (dropped.contains(stmt.id) && !escapes(stmt.body)) guards.insert(stmt.id);
  });
  if (guards.empty()) return {};
  const Facts sample = sample_launch(region);
  std::erase_if(guards, [&](StmtId id) { return !sample.stmts[id].may_take; });
  return guards;
}

}  // namespace

std::map<VarId, int64_t> unit_strides(const Region& region) {
  std::map<VarId, int64_t> strides;
  for (const Array& array : region.arrays) {
    const auto is_unit = [&](const Expr& stride) { return as_integer(stride) == array.itemsize; };
    if (array.rank() > 0 && array.strides.back()->op == Op::Variable &&
        std::ranges::none_of(array.strides, is_unit)) {
      strides[array.strides.back()->id] = array.itemsize;
    }
  }
  return strides;
}

Draft specialised(Draft draft, const std::map<VarId, int64_t>& strides) {
  draft.region = specialise(std::move(draft.region), strides);
  draft.assumptions.equals.insert(strides.begin(), strides.end());
  return draft;
}

Draft best_draft(const Facts& facts) {
  Draft ordinary = make_draft(facts, {});
  const auto kept = guards_taken_on_purpose(*facts.region, ordinary.assumptions.never_taken);
  Draft other = kept.empty() ? ordinary : make_draft(facts, kept);
  std::optional<Region> split = split_off_edges(other.region);
  if (!split && kept.empty()) return ordinary;
  if (split) other.region = std::move(*split);
  const double share = kept.empty() ? kMostWithEdges : kMostWithKeptGuards;
  return cycles_in_lanes(other, facts) <= share * cycles_in_lanes(ordinary, facts) ? other
                                                                                   : ordinary;
}

Draft with_scratch_in_lanes(const Draft& draft, const Facts& facts) {
  Draft other = draft;
  std::optional<Region> region = give_iterations_scratch(draft.region, facts, other.assumptions);
  if (!region) return draft;
  other.region = std::move(*region);
  return cycles_in_lanes(other, facts) <= kMostWithLaneScratch * cycles_in_lanes(draft, facts)
             ? other
             : draft;
}

}  // namespace cyoffload::compile
