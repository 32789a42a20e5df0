#include "compile/cpu_variants.hpp"

#include <algorithm>
#include <cmath>

#include "compile/cpu_cost.hpp"
#include "compile/cpu_function.hpp"
#include "compile/cpu_lanes.hpp"
#include "ir/walk.hpp"
#include "transform/promote.hpp"
#include "transform/simd/interchange.hpp"
#include "transform/simd/jam.hpp"
#include "transform/simd/live_ranges.hpp"
#include "transform/simd/loops.hpp"
#include "transform/simd/shapes.hpp"
#include "transform/simd/spread.hpp"
#include "transform/simplify.hpp"
#include "transform/speculate.hpp"

namespace cyoffload::compile {

using namespace ir;
using namespace transform;
using analysis::Facts;

namespace {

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
  Stmt& loop = *find_loop(region.body, id);
  const Expr begin = loop.operands[0];
  loop.operands[1] =
      add(begin, binary(Op::Min, sub(loop.operands[1], begin), task_field("inner_end")));
  loop.operands[0] = add(begin, task_field("inner_begin"));
}

// Views of unknown layout are mostly in C order.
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

// How many vectors to keep in flight, and how many rows to run side by side.
int size_widening(Widening& widening, const Region& region, int instruction_set,
                  bool interchanged) {
  const bool avx512 = instruction_set == CYOFFLOAD_AVX512;
  const Stmt& loop = *find_loop(region.body, widening.loop);
  const Weight weight = weigh(region, loop);
  widening.register_bytes = avx512 ? 64 : 32;
  const bool large = weight.operations > 80 || weight.calls > 2;
  if (!weight.has_loop) {
    widening.copies = weight.calls > 0 || weight.operations > 16 ? 1
                      : weight.operations > 6                    ? 2
                                                                 : 4;
    widening.peels = !large;
    return 1;
  }
  const int registers = avx512 ? 32 : 16;
  const bool small =
      weight.operations <= 32 && weight.calls == 0 && weight.carried * 4 <= registers * 3 / 4;
  widening.copies = large ? 1 : small && !weight.walks_rows ? 4 : 2;
  widening.peels = !large;
  const bool jams = interchanged && weight.operations <= 16 && weight.carried == 1 &&
                    loop.body.back().kind == Kind::For &&
                    std::ranges::any_of(loop.body.back().body,
                                        [](const Stmt& stmt) {
                                          return stmt.kind == Kind::For ||
                                                 (stmt.kind == Kind::If && has_loop(stmt.body));
                                        }) &&
                    !any_stmt(loop.body.back().body,
                              [](const Stmt& stmt) { return stmt.kind == Kind::Allocate; });
  return !jams ? 1 : avx512 ? 4 : 2;
}

class VariantMaker {
 public:
  explicit VariantMaker(const Facts& facts) : facts_(facts), outermost_(facts.region->loop().id) {}

  std::vector<CpuVariant> make() {
    const Region& region = *facts_.region;
    if (facts_.finding.verdict == analysis::Verdict::Dependent) return {{bind_to_task(region)}};
    Draft fast;
    fast.region =
        promote_elements(speculate(region, facts_, fast.assumptions), facts_, fast.assumptions);
    fast.region =
        inline_indexes(split_live_ranges(normalise_steps(simplify(std::move(fast.region)))));
    shared_loop_ = divisible_loop(fast.region, facts_);
    fast.region = bind_to_task(std::move(fast.region));
    if (shared_loop_ != kNoStmt) divide_loop(fast.region, shared_loop_);

    add_widened(fast);
    add_scalar(fast);
    if (to_text(fast.assumptions) != to_text(analysis::Assumptions{})) {
      shared_loop_ = kNoStmt;
      add_scalar({bind_to_task(normalise_steps(region))});
    }
    return std::move(variants_);
  }

 private:
  Draft specialised(Draft draft, const std::map<VarId, int64_t>& strides) const {
    draft.region = specialise(std::move(draft.region), strides);
    draft.assumptions.equals.insert(strides.begin(), strides.end());
    return draft;
  }

  // Only the strides that make a difference are assumed.
  std::optional<Draft> with_needed_strides(const Draft& draft,
                                           std::map<VarId, int64_t> strides) const {
    auto best = arrange_lanes(specialised(draft, strides), facts_, choices_);
    const double cycles = best ? estimate_cycles(*best) : 0;
    for (const auto& [id, size] : std::map(strides)) {
      strides.erase(id);
      auto fewer = arrange_lanes(specialised(draft, strides), facts_, choices_);
      if (fewer && estimate_cycles(*fewer) <= 1.002 * cycles) {
        best = std::move(fewer);
      } else {
        strides[id] = size;
      }
    }
    return best;
  }

  // Code for any strides tests them as it goes, so where arithmetic dominates it serves for all.
  void add_widened(const Draft& draft) {
    const auto strides = unit_strides(draft.region);
    choices_ = choose_lanes(specialised(draft, strides), facts_);
    const auto general = arrange_lanes(draft, facts_, choices_);
    const auto unit = choices_.empty() ? std::nullopt : with_needed_strides(draft, strides);
    if (!general || !unit) return choices_.clear();
    const double scalar = estimate_cycles(draft), strided = estimate_cycles(*general);
    const bool serves_all =
        unit->assumptions.equals.empty() || strided <= 1.3 * estimate_cycles(*unit);
    for (const int instruction_set : {CYOFFLOAD_AVX512, CYOFFLOAD_AVX2}) {
      if (!serves_all) add_widened(*unit, instruction_set, scalar);
      if (serves_all || 2 * strided <= scalar) add_widened(*general, instruction_set, scalar);
    }
  }

  void add_widened(Draft draft, int instruction_set, double scalar_cycles) {
    const double gain = scalar_cycles / estimate_cycles(draft);
    CpuVariant variant{.assumptions = draft.assumptions,
                       .instruction_set = instruction_set,
                       .shared_loop = shared_loop_,
                       .widened_loop = choices_[0].loop,
                       .least_trips = std::clamp(static_cast<int>(std::ceil(8 / gain)), 2, 6),
                       .gain = std::clamp(static_cast<int>(gain), 1, 4)};
    const bool interchanged = choices_[0].interchanged;
    for (Widening& widening : draft.widenings) {
      const int rows = size_widening(widening, draft.region, instruction_set, interchanged);
      if (rows > 1) draft.region = unroll_and_jam(std::move(draft.region), outermost_, rows);
      if (widening.loop == outermost_)
        variant.granule = widening.copies * widening.register_bytes / 8;
      draft.region = widen(std::move(draft.region), widening);
    }
    if (interchanged) variant.granule = kInterchangedRows;
    variant.region = std::move(draft.region);
    variants_.push_back(std::move(variant));
  }

  // Float reductions take the order that they have in SIMD lanes.
  void add_scalar(Draft draft) {
    std::set<VarId> rounded;
    for (const State& state : draft.region.state) {
      if (state.commutes && draft.region.variables[state.var].type.is_float())
        rounded.insert(state.var);
    }
    for (const LaneChoice& choice : choices_) {
      draft.region = spread_state(std::move(draft.region), choice.loop, rounded);
    }
    variants_.push_back({.region = std::move(draft.region),
                         .assumptions = std::move(draft.assumptions),
                         .shared_loop = shared_loop_});
  }

  const Facts& facts_;
  const StmtId outermost_;
  StmtId shared_loop_ = kNoStmt;
  std::vector<LaneChoice> choices_;
  std::vector<CpuVariant> variants_;
};

}  // namespace

std::vector<CpuVariant> make_cpu_variants(const Facts& facts) { return VariantMaker(facts).make(); }

}  // namespace cyoffload::compile
