#include "compile/cpu_variants.hpp"

#include <algorithm>
#include <cmath>

#include "compile/cpu_cost.hpp"
#include "compile/cpu_draft.hpp"
#include "compile/cpu_function.hpp"
#include "compile/cpu_lanes.hpp"
#include "ir/walk.hpp"
#include "transform/carry.hpp"
#include "transform/loops.hpp"
#include "transform/simd/bit_counts.hpp"
#include "transform/simd/checks.hpp"
#include "transform/simd/comparisons.hpp"
#include "transform/simd/extrema.hpp"
#include "transform/simd/interchange.hpp"
#include "transform/simd/jam.hpp"
#include "transform/simd/join_stores.hpp"
#include "transform/simd/normalise.hpp"
#include "transform/simd/shapes.hpp"
#include "transform/simd/short_rows.hpp"
#include "transform/simd/spread.hpp"

namespace cyoffload::compile {

using namespace ir;
using namespace transform;
using analysis::Facts;

namespace {

// Rows in a tile: a cache line's worth when some views are in C order, and else a long run.
constexpr int kMixedOrderRows = 8, kFortranOrderRows = 1024;

// Enough vectors for all its partial results, which then need not pass through memory.
constexpr int kCopiesOfALightSum = kPartials / 4;

// Sets how many vectors are in flight: enough to hide latency, and no more than fit in registers.
void size_widening(Widening& widening, const Weight& weight, int instruction_set) {
  const bool avx512 = instruction_set == CYOFFLOAD_AVX512;
  widening.register_bytes = avx512 ? 64 : 32;
  widening.peels = weight.operations <= 80 && weight.calls <= 2;
  if (!weight.has_loop) {
    widening.copies = weight.calls > 0 || weight.operations > 8 ? 1 : 2;
    widening.prefetches = true;
  } else if (weight.walks_rows) {
    // More streams than this may fall into one set of the cache.
    widening.copies = avx512 ? 1 : 2;
  } else {
    const bool small = weight.operations <= 32 && weight.calls == 0;
    widening.copies = small && weight.carried <= (avx512 ? 6 : 2) ? 4 : 2;
  }
}

// How many rows to run side by side inside an interchanged loop.
int jammed_rows(const Stmt& columns, const Weight& weight, int instruction_set) {
  const Block& row = columns.body.back().body;
  const std::set<VarId> changed = changed_by(columns);
  const auto sums = [&](const Stmt& stmt) {
    return has_loop({stmt}) &&
           (stmt.kind == Kind::For ||
            (stmt.kind == Kind::If && !mentions_any(stmt.operands[0], changed)));
  };
  const auto allocates = [](const Stmt& stmt) { return stmt.kind == Kind::Allocate; };
  const bool pays =
      weight.operations <= 16 && weight.carried == 1 && std::ranges::any_of(row, sums);
  return pays && !any_stmt(row, allocates) ? (instruction_set == CYOFFLOAD_AVX512 ? 4 : 2) : 1;
}

// The fewest iterations that are faster in lanes. A light loop must pay for a step under a mask.
int least_trips(const Weight& weight, double gain) {
  if (weight.has_loop || weight.calls > 0) return std::clamp(static_cast<int>(8 / gain) + 1, 2, 6);
  return std::clamp(64 / std::max(weight.operations, 1), 4, 16);
}

// A record is often broken early in a row, and lanes then take turns. Only a long row repays that.
void keep_short_rows_scalar(Region& region, StmtId id, const Weight& weight) {
  if (!weight.keeps_record || weight.has_loop || weight.calls > 0) return;
  const int trips = std::min(512, 1600 / std::max(weight.operations, 1));
  replace_loop(region.body, id,
               [&](const Stmt& loop) -> Block { return {if_long(region, loop, trips, {loop})}; });
}

class VariantMaker {
 public:
  explicit VariantMaker(const Facts& facts) : facts_(facts), outermost_(facts.region->loop().id) {}

  std::vector<CpuVariant> make() {
    const Region& region = *facts_.region;
    if (facts_.finding.verdict == analysis::Verdict::Dependent) return {{bind_to_task(region)}};
    Draft fast = best_draft(facts_);
    shared_loop_ = fast.shared_loop;
    fast.region = recognise_extrema(std::move(fast.region));
    Draft wide = with_scratch_in_lanes(fast, facts_);
    wide.region = join_stores(narrow_comparisons(std::move(wide.region)));
    add_widened(wide);
    fast.region = carry_stored_values(std::move(fast.region), facts_, fast.assumptions);
    add_scalar(fast);
    variants_.back().region = unroll_short_rows(std::move(variants_.back().region), outermost_);
    if (to_text(fast.assumptions) != to_text(analysis::Assumptions{})) {
      shared_loop_ = kNoStmt;
      add_scalar({recognise_extrema(bind_to_task(normalise_steps(region)))});
    }
    return std::move(variants_);
  }

 private:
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
    if (!serves_all) add_crosswise(draft);
  }

  // Interpolation: AVX2 can neither convert floats to 64-bit indexes nor gather quickly.
  bool gathers_at_converted_indexes(const Region& region) const {
    bool gathers = false;
    bool converts = false;
    for_each_stmt(region.body, [&](const Stmt& stmt) {
      gathers |= stmt.kind == Kind::Load && stmt.id != kNoStmt && facts_.stmts[stmt.id].from_data;
      for_each_expr(stmt, [&](const Expr& expr) {
        for_each_node(expr, [&](const Expr& node) {
          converts |=
              node->op == Op::Cast && node->type == kI64 && node->operands[0]->type.is_float();
        });
      });
    });
    return gathers && converts;
  }

  void add_widened(Draft draft, int instruction_set, double scalar_cycles) {
    std::vector<Weight> weights;
    for (const Widening& widening : draft.widenings) {
      weights.push_back(weigh(draft.region, *find_loop(draft.region.body, widening.loop)));
    }
    // Lanes are at least 32 bits wide, where C compilers fit four times as many bytes.
    const bool bytewise = std::ranges::all_of(weights, [](const Weight& weight) {
      return weight.streams && weight.bytewise && weight.operations <= 12;
    });
    const bool memory_bound = std::ranges::all_of(weights, [](const Weight& weight) {
      return weight.streams && weight.calls == 0 && weight.operations <= 12;
    });
    if (memory_bound && instruction_set == CYOFFLOAD_AVX512) return;
    const double gain = scalar_cycles / estimate_cycles(draft);
    if (instruction_set == CYOFFLOAD_AVX2 && gain < 3 && gathers_at_converted_indexes(draft.region))
      return;
    CpuVariant variant{.assumptions = draft.assumptions,
                       .instruction_set = instruction_set,
                       .shared_loop = shared_loop_,
                       .widened_loop = choices_[0].loop,
                       .least_trips = least_trips(weights[0], gain),
                       .granule = choices_[0].interchanged ? kInterchangedRows : 1,
                       .gain = std::clamp(static_cast<int>(gain), 1, 4),
                       .left_to_compiler = bytewise,
                       .tiled = choices_[0].interchanged};
    draft.region = recognise_bit_counts(std::move(draft.region));
    for (size_t index = 0; index < weights.size() && !bytewise; ++index) {
      Widening& widening = draft.widenings[index];
      size_widening(widening, weights[index], instruction_set);
      const std::vector<State>& state = draft.region.state;
      if (memory_bound && state.size() == 1 && state[0].identity->type.is_float())
        widening.copies = kCopiesOfALightSum;
      const Stmt& loop = *find_loop(draft.region.body, widening.loop);
      const int rows =
          choices_[index].interchanged ? jammed_rows(loop, weights[index], instruction_set) : 1;
      if (rows > 1) draft.region = unroll_and_jam(std::move(draft.region), outermost_, rows);
      if (widening.loop == outermost_) {
        variant.granule = 32;
      } else {
        keep_short_rows_scalar(draft.region, widening.loop, weights[index]);
      }
      draft.region = widen(std::move(draft.region), widening);
    }
    variant.region = std::move(draft.region);
    variants_.push_back(std::move(variant));
  }

  // Tiles a nest of two loops, so that views in Fortran order use whole cache lines too.
  void add_crosswise(Draft draft) {
    const Stmt* columns = sole_inner_loop(*find_loop(draft.region.body, outermost_));
    if (columns == nullptr || has_loop(columns->body)) return;
    const auto size = [](const Expr& stride) {
      return binary(Op::Max, stride, unary(Op::Neg, stride));
    };
    Expr all_crosswise = boolean(true);
    for (ArrayId id = 0; id < std::ssize(draft.region.arrays); ++id) {
      const Array& array = draft.region.arrays[id];
      if (array.rank() != 2) continue;
      if (!as_integer(array.strides[1])) draft.assumptions.crosswise.insert(id);
      all_crosswise = both(all_crosswise, less(size(array.strides[0]), size(array.strides[1])));
    }
    if (draft.assumptions.crosswise.empty() || !allow_interchange(draft, facts_)) return;
    const Expr rows = select(all_crosswise, integer(kFortranOrderRows), integer(kMixedOrderRows));
    variants_.push_back({.region = interchange(std::move(draft.region), outermost_, rows),
                         .assumptions = std::move(draft.assumptions),
                         .shared_loop = shared_loop_,
                         .granule = kFortranOrderRows});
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
    variants_.push_back({.region = merge_index_checks(std::move(draft.region)),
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
