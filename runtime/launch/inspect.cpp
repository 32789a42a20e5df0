#include "launch/inspect.hpp"

#include <algorithm>
#include <atomic>
#include <bit>
#include <cstdlib>
#include <memory>

#include "analysis/access.hpp"

#include "ir/evaluate.hpp"
#include "ir/text.hpp"
#include "ir/walk.hpp"
#include "launch/on_cpu.hpp"
#include "transform/inspector.hpp"
#include "transform/search.hpp"

namespace cyoffload::launch {
namespace {

using analysis::Facts;
using analysis::Observed;
using analysis::Range;
using transform::Pass;

constexpr double kCyclesPerInspector = 100'000;
constexpr int64_t kMaxOwners = int64_t{1} << 32;

template <class Item>
int index_of(const std::vector<Item>& items, const std::string& name) {
  const auto found = std::ranges::find(items, name, &Item::name);
  return found == items.end() ? -1 : static_cast<int>(found - items.begin());
}

class Inspection {
 public:
  Inspection(const Companion& inspector, const Facts& facts, const cyoffload_call& call,
             cpu::Pool& pool, double cycles)
      : inspector_(inspector),
        region_(inspector.region),
        facts_(facts),
        call_(call),
        pool_(pool),
        slots_(region_.slots()),
        arguments_(inspector.arguments(call.arguments)),
        threads_(static_cast<int>(std::clamp<double>(
            cycles / kCyclesPerInspector, 1,
            call.threads > 0 ? std::min(call.threads, pool.limit()) : pool.limit()))) {}

  std::optional<Observed> run() {
    if (!run_pass(Pass::Survey)) return std::nullopt;
    Observed observed;
    bool all_rise = true;
    for (ir::ArrayId id = 0; id < std::ssize(facts_.arrays); ++id) {
      if (state_index(name_of(id) + transform::kLow) < 0) continue;
      const bool rises = merge_survey(name_of(id), observed.touched[id]);
      all_rise &= rises || !facts_.arrays[id].written;
    }
    if (all_rise) observed.clash = false;
    if (all_rise || facts_.finding.verdict == analysis::Verdict::Independent) return observed;
    for (const auto& [id, touched] : observed.touched) {
      if (facts_.arrays[id].written && !give_owners(id, touched)) return std::nullopt;
    }
    if (facts_.trips >= INT32_MAX || !run_pass(Pass::Claim) || !run_pass(Pass::Verify))
      return std::nullopt;
    const int clash = state_index(transform::kClash);
    observed.clash =
        std::ranges::any_of(states_, [clash](const auto& state) { return state[clash].i != 0; });
    return observed;
  }

 private:
  const std::string& name_of(ir::ArrayId id) const { return facts_.region->arrays[id].name; }

  int state_index(const std::string& name) const {
    const auto found =
        std::ranges::find(region_.state, index_of(region_.variables, name), &ir::State::var);
    return found == region_.state.end() ? -1 : static_cast<int>(found - region_.state.begin());
  }

  void give(const std::string& name, int64_t value) {
    if (const int id = index_of(region_.variables, name); id >= 0)
      arguments_[slots_.of_variable[id]].i = value;
  }

  // False if a check failed.
  bool run_pass(Pass pass) {
    give(transform::kPass, static_cast<int>(pass));
    const int64_t parts = threads_ == 1 ? 1 : 4 * threads_;
    states_.assign(parts, std::vector<ir::Value>(region_.state.size()));
    std::atomic<bool> failed = false;
    const auto run_part = [&](int64_t part, int /*thread*/) {
      const auto boundary = [&](int64_t k) {
        return static_cast<int64_t>(analysis::Wide{facts_.trips} * k / parts);
      };
      cyoffload_task task{.arguments = arguments_.data(),
                          .begin = boundary(part),
                          .end = boundary(part + 1),
                          .state = states_[part].data()};
      inspector_.run_plainly(task);
      if (task.error != 0) failed = true;
    };
    pool_.for_each(parts, threads_, run_part, call_.team);
    return !failed;
  }

  // Whether each iteration touches only bytes above those of the iterations before it.
  bool merge_survey(const std::string& name, Range& touched) const {
    bool rises = true;
    touched = {0, -1};
    for (const std::vector<ir::Value>& state : states_) {
      const Range part{state[state_index(name + transform::kLow)].i,
                       state[state_index(name + transform::kHigh)].i};
      if (part.empty()) continue;
      rises &= state[state_index(name + transform::kRising)].i != 0 &&
               (touched.empty() || touched.high < part.low);
      touched = hull(touched, part);
    }
    return rises;
  }

  bool give_owners(ir::ArrayId id, const Range& touched) {
    int unit = 1;
    for (const analysis::Access& access : facts_.accesses) {
      if (access.array() != id) continue;
      if (!is_multiple(access.address, access.bytes())) return false;
      unit = std::max(unit, access.bytes());
    }
    const int shift = std::countr_zero<unsigned>(unit);
    const analysis::Wide first = touched.low >> shift;
    const analysis::Wide count = (touched.high >> shift) - first + 1;
    if (count > kMaxOwners) return false;
    // The system gives zero pages only as they are touched, so a sparse table costs little.
    void* table =
        owners_.emplace_back(std::calloc(static_cast<size_t>(count) + 1, 4), std::free).get();
    give(name_of(id) + transform::kShift, shift);
    if (const int array = index_of(region_.arrays, name_of(id) + transform::kOwners); array >= 0) {
      arguments_[slots_.of_array[array]].i =
          reinterpret_cast<intptr_t>(table) - 4 * static_cast<int64_t>(first);
    }
    return table != nullptr;
  }

  const Companion& inspector_;
  const ir::Region& region_;
  const Facts& facts_;
  const cyoffload_call& call_;
  cpu::Pool& pool_;
  ir::Region::Slots slots_;
  std::vector<ir::Value> arguments_;
  int threads_;
  std::vector<std::vector<ir::Value>> states_;  // Of each part of the last pass.
  std::vector<std::unique_ptr<void, void (*)(void*)>> owners_;
};

// What is read ahead of the loop must not be changed by it through another name.
bool has_aliases(const Facts& facts) {
  return std::ranges::any_of(facts.arrays, &analysis::ArrayFacts::aliased);
}

}  // namespace

Companion::Companion(const cyoffload_region& module, const ir::Region& parent)
    : module(module), region(ir::parse(module.ir)), work(analysis::estimate_work(region)) {
  const ir::Region::Slots slots = parent.slots();
  for (const ir::Variable& var : region.variables) {
    const int id = index_of(parent.variables, var.name);
    if (var.in) parent_slots_.push_back(id < 0 ? -1 : slots.of_variable[id]);
  }
  for (const ir::Array& array : region.arrays) {
    const int id = index_of(parent.arrays, array.name);
    if (array.on_host()) parent_slots_.push_back(id < 0 ? -1 : slots.of_array[id]);
    reads_data |= array.on_host() && id >= 0;
  }
}

std::vector<ir::Value> Companion::arguments(const ir::Value* of_parent) const {
  std::vector<ir::Value> values;
  values.reserve(parent_slots_.size());
  for (const int slot : parent_slots_) values.push_back(slot < 0 ? ir::Value{} : of_parent[slot]);
  return values;
}

std::vector<int64_t> Companion::numbers(const ir::Value* of_parent) const {
  std::vector<int64_t> bits(std::ranges::count(region.variables, true, &ir::Variable::in));
  for (size_t k = 0; k < bits.size(); ++k) {
    if (parent_slots_[k] >= 0) bits[k] = std::bit_cast<int64_t>(of_parent[parent_slots_[k]]);
  }
  return bits;
}

bool can_inspect(const Facts& facts) {
  return facts.finding.verdict != analysis::Verdict::Dependent && !has_aliases(facts);
}

std::optional<Observed> inspect(const Companion& inspector, const Facts& facts,
                                const cyoffload_call& call, cpu::Pool& pool, double cycles) {
  return Inspection(inspector, facts, call, pool, cycles).run();
}

int64_t search(const Companion& search, const Facts& facts, const cyoffload_call& call,
               cpu::Pool& pool, int32_t instruction_set) {
  if (has_aliases(facts) || facts.trips == 0) return 0;
  const std::vector<ir::Value> arguments = search.arguments(call.arguments);
  std::vector<ir::Value> variables = ir::initial_values(search.region, arguments.data());
  const double cycles_each =
      1 + ir::evaluate(search.work.cycles, variables).f / static_cast<double>(facts.trips);
  // Threads and lanes look past the iteration that leaves, where only sound accesses are safe.
  const bool may_look_ahead = std::ranges::all_of(facts.accesses, &analysis::Access::in_bounds);
  const auto first_wave = static_cast<int64_t>(kCyclesPerInspector / cycles_each) + 1;
  cyoffload_task task{.arguments = arguments.data(),
                      .end = may_look_ahead ? std::min(facts.trips, first_wave) : facts.trips};
  search.run_plainly(task);
  const bool may_look_back = ir::any_stmt(search.region.body, [](const ir::Stmt& stmt) {
    return stmt.kind == ir::Kind::Fail && stmt.number == transform::kLooksBack;
  });
  // The original loop could not resume without the variables that it looks back to.
  const auto usable = [&](int64_t iterations) {
    return may_look_back && iterations < facts.trips ? 0 : iterations;
  };
  if (task.error != 0) return usable(task.stopped_at);
  int64_t done = task.end;
  if (done == facts.trips) return done;
  const Facts own = analysis::analyse(search.region, arguments.data());
  const CpuPlan plan = plan_for_cpu(search.module, own, instruction_set);
  // Each wave is as long as all before it, so at most half of the work is wasted.
  while (plan.obstacle == nullptr && done < facts.trips) {
    const int64_t end = done + std::min(done, facts.trips - done);
    const CpuJob job{.arguments = arguments.data(),
                     .begin = done,
                     .end = end,
                     .cycles = cycles_each * static_cast<double>(end - done),
                     .uneven = search.work.uneven,
                     .threads = call.threads,
                     .team = call.team};
    const CpuOutcome outcome = run_on_cpu(pool, own, plan, job, variables);
    done = outcome.stopped_at;
    if (outcome.error != 0) break;
  }
  return usable(done);
}

}  // namespace cyoffload::launch
