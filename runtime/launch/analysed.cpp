#include "launch/analysed.hpp"

#include <algorithm>

#include "compile/entry.hpp"
#include "ir/evaluate.hpp"
#include "ir/walk.hpp"
#include "launch/mirrors.hpp"
#include "schedule/lock.hpp"

namespace cyoffload::launch {
namespace {

using analysis::ArrayFacts;
using analysis::Facts;
using analysis::Sharing;

double bytes_touched(const Facts& facts) {
  double total = 0;
  for (size_t id = 0; id < facts.arrays.size(); ++id) {
    const ArrayFacts& array = facts.arrays[id];
    const ir::Array& declared = facts.region->arrays[id];
    if (!declared.on_host() || !array.touched || array.touched->empty()) continue;
    double bytes = static_cast<double>(array.touched->high - array.touched->low + 1);
    if (declared.storage == ir::Storage::View) {
      double without_gaps = static_cast<double>(declared.itemsize);
      for (const int64_t extent : array.extents) without_gaps *= static_cast<double>(extent);
      bytes = std::min(bytes, without_gaps);
    }
    total += bytes * (array.read + array.written);
  }
  return total;
}

bool is_scattered(const Facts& facts) {
  return std::ranges::any_of(facts.accesses, [&](const analysis::Access& access) {
    return from_data(access.address, facts.symbols);
  });
}

// OpenMP makes no private copies of arrays, merges only plain reductions, and reports whichever
// error comes first in time.
bool safe_under_openmp(const Facts& facts, bool own_scratch) {
  const ir::Region& region = *facts.region;
  for (size_t id = 0; id < facts.arrays.size(); ++id) {
    const ArrayFacts& array = facts.arrays[id];
    const bool own = own_scratch && array.sharing == Sharing::Scratch &&
                     compile::is_allocated_scratch(region.arrays[id]);
    if (array.written && array.sharing != Sharing::Separate && !own) return false;
  }
  const auto reduces = [&](const ir::State& state) { return region.variables[state.var].reorder; };
  return std::ranges::all_of(region.state, reduces);
}

bool keeps_scratch(const Facts& facts) {
  for (size_t id = 0; id < facts.arrays.size(); ++id) {
    const ir::Array& array = facts.region->arrays[id];
    if (facts.arrays[id].sharing == Sharing::Scratch && array.on_host() && !array.dead) return true;
  }
  return false;
}

bool order_matters(const ir::Region& region) {
  return std::ranges::any_of(region.state, [&](const ir::State& state) {
    const ir::Variable& variable = region.variables[state.var];
    return variable.type.is_float() && variable.reorder;
  });
}

}  // namespace

bool reaches_a_failure(const Facts& facts) {
  return ir::any_stmt(facts.region->body, [&](const ir::Stmt& stmt) {
    return stmt.kind == ir::Kind::Fail && facts.stmts[stmt.id].reached;
  });
}

Analysed::Analysed(const cyoffload_region& module, Facts facts, const analysis::Work& work,
                   int32_t instruction_set)
    : facts_(std::make_shared<const Facts>(std::move(facts))) {
  const Facts& found = *facts_;
  demand_ = {.trips = found.trips,
             .cycles = std::max(1.0, ir::evaluate(work.cycles, found.values).f),
             .bytes = bytes_touched(found),
             .depends_on_data = work.depends_on_data,
             .uneven = work.uneven || work.depends_on_data,
             .scattered = is_scattered(found),
             .uses_doubles = work.uses_doubles,
             .order_matters = order_matters(*found.region)};
  if (found.finding.verdict != analysis::Verdict::Independent && !found.finding.pivot) return;
  cpu_plan_ = plan_for_cpu(module, found, instruction_set);
  if (cpu_plan_.best.variant) demand_.vector_gain = cpu_plan_.best.variant->gain;
  demand_.order_matters |= demand_.threads_matter = cpu_plan_.copied.rounds;
  demand_.copied_elements = static_cast<double>(cpu_plan_.copied.merged_elements);
  may_fail_ = reaches_a_failure(found);
  if (!may_fail_ && safe_under_openmp(found, has_own_scratch(module))) safe_way_ = module.fallback;
  device_end_ = std::max<int64_t>(found.trips - keeps_scratch(found), 0);
}

Analysed::Inspected Analysed::inspected() const {
  const auto lock = schedule::lock_books();
  return inspected_;
}

void Analysed::keep_inspected(Inspected inspected) {
  const auto lock = schedule::lock_books();
  std::swap(inspected_, inspected);  // The old one is destroyed after the lock is released.
}

bool Analysed::has_no_effect() const {
  return facts_->region->state.empty() && !may_fail_ &&
         std::ranges::none_of(facts_->arrays, &ArrayFacts::written);
}

bool Analysed::needs_bounds() {
  if (needs_bounds_ < 0) needs_bounds_ = !analysis::plan_transfers(*facts_).obstacle.empty();
  return needs_bounds_;
}

bool Analysed::fitted_to(DeviceRunner& runner, Lodging lodging) const {
  const auto lock = schedule::lock_books();
  return on_devices_.contains({&runner, lodging});
}

DeviceLaunch& Analysed::on(DeviceRunner& runner, Lodging lodging) {
  auto fresh = fitted_to(runner, lodging)
                   ? nullptr
                   : std::make_unique<DeviceLaunch>(runner, facts_, plan_lodging(*facts_, lodging));
  const auto lock = schedule::lock_books();
  return *on_devices_.try_emplace({&runner, lodging}, std::move(fresh)).first->second;
}

}  // namespace cyoffload::launch
