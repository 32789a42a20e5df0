#include "launch/loaded.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "analysis/assumptions.hpp"
#include "compile/entry.hpp"
#include "cpu/coarse_clock.hpp"
#include "device/timed.hpp"
#include "ir/text.hpp"
#include "schedule/history.hpp"
#include "schedule/lock.hpp"

namespace cyoffload::launch {
namespace {

// A float sum gets no pass, as its order must not change back and forth. It gives up once, for
// good, if its sizes keep changing and it is too short to pay for analysing them.
constexpr double kCyclesForAnalysis = 30'000;
constexpr unsigned kMostMisses = 64;

constexpr int64_t kPassNanoseconds = 8'000'000;
constexpr double kPassMargin = 1.25;
constexpr double kMostShareForAnalysis = 0.05;

// Reading or writing a history file takes a few percent of this.
constexpr double kSecondsForHistory = 0.01;

}  // namespace

std::string for_newer_runtime(std::string_view sign) {
  return fmt::format(
      "the module was built for a newer runtime: {}.\n"
      "Upgrade cyoffload, or rebuild the module with this version.",
      sign);
}

Loaded::Loaded(cyoffload_region& module, int32_t instruction_set, schedule::Calibration& machine)
    : module_(module),
      instruction_set_(instruction_set),
      tiny_cycles_(compile::kTinyCycles),
      experience_(machine, std::hash<std::string_view>()(module.ir ? module.ir : "")) {
  try {
    if (module.pin) header_pin_ = schedule::parse_pin(module.pin);
    if (module.size > sizeof(cyoffload_region)) {
      obstacle_ = for_newer_runtime("its interface differs");
    } else if (!module.ir) {
      obstacle_ = module.reason ? module.reason : "the build left it to Cython.";
    } else {
      parse();
    }
  } catch (const ir::InvalidRegion& error) {
    obstacle_ = for_newer_runtime(error.what());
  } catch (const schedule::NoSuchDevice&) {
    obstacle_ = for_newer_runtime("its header pins an unknown device");
  }
}

void Loaded::parse() {
  region_ = ir::parse(module_.ir);
  recent_.resize(module_.variant_count > 0 ? 32 : 64);  // One built at run time serves all shapes.
  for (const cyoffload_variant& variant : std::span(module_.variants, module_.variant_count)) {
    analysis::parse_assumptions(variant.assumes);  // So that no launch finds them unreadable.
  }
  work_ = analysis::estimate_work(region_);
  const std::vector<int> slots = region_.slots().of_variable;
  trips_slot_ = slots[region_.loop().operands[1]->id];
  if (module_.size > offsetof(cyoffload_region, search)) {
    if (module_.inspector) inspector_.emplace(*module_.inspector, region_);
    if (module_.search) search_.emplace(*module_.search, region_);
  }
  for (ir::VarId id = 0; id < std::ssize(slots); ++id) {
    if (region_.variables[id].out) results_.emplace_back(id, slots[id]);
  }
}

std::shared_ptr<Analysed> Loaded::recent(const ir::Value* arguments) {
  const auto lock = schedule::lock_books();
  const auto found = std::ranges::find_if(recent_, [&](const auto& analysed) {
    return analysed && analysis::still_hold(analysed->facts(), arguments);
  });
  if (found == recent_.end()) return nullptr;
  std::rotate(recent_.begin(), found, found + 1);
  return recent_.front();
}

std::shared_ptr<Analysed> Loaded::analyse_aside(const ir::Value* arguments) const {
  auto fresh = std::make_shared<Analysed>(module_, analysis::analyse(region_, arguments), work_,
                                          instruction_set_);
  fresh->may_leave = search_ && reaches_a_failure(analysis::analyse(
                                    search_->region, search_->arguments(arguments).data()));
  return fresh;
}

std::shared_ptr<Analysed> Loaded::analyse(const ir::Value* arguments) {
  const auto fresh = analyse_aside(arguments);
  const schedule::Demand& demand = fresh->demand();
  if (demand.order_matters && demand.cycles < kCyclesForAnalysis && ++misses_ > kMostMisses)
    raise_tiny_cycles(kCyclesForAnalysis);
  std::shared_ptr<Analysed> evicted;  // Destroyed after the lock is released.
  const auto lock = schedule::lock_books();
  evicted = std::exchange(recent_.back(), fresh);
  std::rotate(recent_.begin(), recent_.end() - 1, recent_.end());
  return fresh;
}

std::shared_ptr<Analysed> Loaded::analyse_again(Analysed& first, const ir::Value* arguments,
                                                const analysis::Observed& observed) {
  std::shared_ptr<Analysed> again = first.inspected().analysed;
  if (!again || again->facts().observed != observed || !still_hold(again->facts(), arguments)) {
    again = std::make_shared<Analysed>(module_, analysis::analyse(region_, arguments, observed),
                                       work_, instruction_set_);
  }
  first.keep_inspected({again, inspector_->numbers(arguments)});
  return again;
}

std::shared_ptr<Analysed> Loaded::inspected_before(const Analysed& first,
                                                   const ir::Value* arguments) const {
  if (inspector_->reads_data) return nullptr;
  const auto [again, numbers] = first.inspected();
  const bool holds =
      again && numbers == inspector_->numbers(arguments) && still_hold(again->facts(), arguments);
  return holds ? again : nullptr;
}

void Loaded::raise_tiny_cycles(double cycles) {
  const auto lock = schedule::lock_books();
  if (cycles <= tiny_cycles_) return;
  tiny_cycles_ = cycles;
  if (module_.size > offsetof(cyoffload_region, tiny_cycles))
    std::atomic_ref(module_.tiny_cycles).store(cycles);
}

void Loaded::grant_pass(double cycles) {
  if (module_.size <= offsetof(cyoffload_region, pass_until)) return;
  module_.pass_cycles = kPassMargin * cycles;
  module_.pass_until = cpu::coarse_nanoseconds() + kPassNanoseconds;
}

bool Loaded::keeps_analysing(double seconds) {
  const double now = device::monotonic_seconds();
  return seconds > kMostShareForAnalysis * (now - analysed_at_.exchange(now));
}

void Loaded::write_results(std::span<const ir::Value> variables, ir::Value* arguments) const {
  for (const auto& [id, slot] : results_) arguments[slot] = variables[id];
}

std::shared_ptr<const Round> Loaded::round() const {
  const auto lock = schedule::lock_books();
  return round_;
}

void Loaded::keep_round(std::shared_ptr<const Round> round) {
  const auto lock = schedule::lock_books();
  round_.swap(round);  // The old one is destroyed after the lock is released.
}

bool Loaded::load_history_if_it_pays(const std::filesystem::path& cache,
                                     const schedule::Demand& demand) {
  if (history_loaded_.load(std::memory_order_relaxed) ||
      schedule::cpu_seconds(demand) + experience_.ledger().spent < kSecondsForHistory ||
      history_loaded_.exchange(true)) {
    return false;
  }
  schedule::load_history(cache, module_.ir, experience_);
  return true;
}

bool Loaded::save_history_if_it_pays(const std::filesystem::path& cache) {
  if (experience_.ledger().spent < kSecondsForHistory) return false;
  // Keeps what other processes have learned of other sizes and devices.
  schedule::load_history(cache, module_.ir, experience_);
  schedule::save_history(cache, module_.ir, experience_);
  return true;
}

}  // namespace cyoffload::launch
