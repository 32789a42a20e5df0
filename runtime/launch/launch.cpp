#include "launch/launch.hpp"

#include <fmt/format.h>

#include <cstdio>
#include <utility>

#include "cpu/signals.hpp"
#include "ir/evaluate.hpp"
#include "launch/dispatch.hpp"
#include "launch/lending.hpp"
#include "launch/on_arrays.hpp"
#include "launch/scope.hpp"
#include "schedule/inspection.hpp"

namespace cyoffload::launch {
namespace {

using analysis::Verdict;
using schedule::Pin;

// Seconds on one thread: where stock Cython has no more, and where it would wake others.
constexpr double kBrief = 6e-5, kBriefAgainstThreads = 4e-6;

// Only to queue a kernel takes over half of this.
constexpr double kShortestForScope = 1e-5;

// Sets a slot until it is destroyed.
class SlotOverride {
 public:
  SlotOverride(ir::Value& slot, int64_t value) : slot_(slot), original_(slot) { slot.i = value; }
  ~SlotOverride() { slot_ = original_; }

 private:
  ir::Value& slot_;
  const ir::Value original_;
};

cyoffload_scope* scope_of(const cyoffload_call& call) {
  return call.size > offsetof(cyoffload_call, repeats) ? call.scope : nullptr;
}

bool only_asks(const cyoffload_call& call) {
  return call.size > offsetof(cyoffload_call, only_asks) && call.only_asks;
}

// Finds out which of a launch's iterations may run at once.
class Launch {
 public:
  Launch(Runtime& runtime, cyoffload_region& module, cyoffload_call& call)
      : runtime_(runtime),
        module_(module),
        call_(call),
        report_(runtime, module, call),
        loaded_(runtime.load(module)) {}

  int32_t run() {
    if (only_asks(call_) && runtime_.watch.pin_for(loaded_.header_pin()).kind != Pin::Kind::Off)
      return CYOFFLOAD_DONE;
    if (!runtime_.storages.empty()) {
      if (launch_on_arrays(runtime_, loaded_, call_, report_, pin_)) return CYOFFLOAD_DONE;
      scope_ = scope_of(call_);
    }
    const Pin::Kind pin = choose_pin();
    if (pin == Pin::Kind::Off) return leave_to_stock(CYOFFLOAD_STOCK, "pinned off.");
    if (!loaded_.obstacle().empty()) return leave_to_stock(module_.fallback, loaded_.obstacle());
    if (call_.size > sizeof call_) {
      return leave_to_stock(module_.fallback, for_newer_runtime("its interface differs"));
    }
    find_facts();
    if (run_in_scope()) return CYOFFLOAD_DONE;
    if (precedent_.after_scope && !report_.recording() && !pin_ && lent_to(call_).empty()) {
      const auto outcome = loaded_.routines().follow(runtime_.pool, loaded_, pin, call_, true);
      if (outcome) return *outcome;
    }
    if (analysed_->may_leave && verdict() == Verdict::Independent && !tiny()) return run_searched();
    // A pivot spares an inspection, but only the CPU can run around it.
    if (loaded_.inspector() && can_inspect(analysed_->facts()) && !tiny() &&
        (device_ || !runs_around_pivot()))
      return run_inspected();
    precedent_.may_set = !analysed_->may_leave;
    return run_as_analysed();
  }

 private:
  Pin::Kind choose_pin() try {
    runtime_.check_options();
    const Pin pin = runtime_.watch.pin_for(pin_ ? pin_ : loaded_.header_pin());
    device_ = runtime_.fleet.find(pin);
    report_.pinned = pin.kind != Pin::Kind::Auto && pin.kind != Pin::Kind::Off;
    return pin.kind;
  } catch (const schedule::NoSuchDevice& error) {
    if (call_.can_raise) throw;
    // Skipping the loop would leave a wrong answer, with no exception to say so.
    if (!runtime_.warned.exchange(true)) std::fprintf(stderr, "cyoffload: %s\n", error.what());
    report_.pinned = true;
    report_.trouble = error.what();
    return Pin::Kind::Cpu;
  }

  void find_facts() {
    analysed_ = loaded_.recent(call_.arguments);
    if (!analysed_) {
      const Clock::time_point start = Clock::now();
      analysed_ = loaded_.analyse(call_.arguments);
      precedent_.analysis_seconds = seconds_since(start);
    }
    report_.iterations = analysed_->facts().trips;
  }

  // False if nothing ran, and the host's memory is current.
  bool run_in_scope() {
    if (!scope_) return false;
    // Code that looked at the arrays may have changed the pin too.
    if (scope_->state && !static_cast<Scope*>(scope_->state)->suits(report_.pinned, device_))
      show(scope_, true);
    if (!scope_->state) {
      if (report_.pinned ? !device_ : !worth_a_scope()) return false;
      scope_->state = new Scope(runtime_, *scope_, device_, loaded_);
    }
    auto& scope = *static_cast<Scope*>(std::exchange(scope_, nullptr)->state);
    if (scope.run(loaded_, analysed_, call_, report_)) return true;
    precedent_.after_scope = scope_of(call_) && scope_of(call_)->watched;
    return false;
  }

  bool worth_a_scope() const {
    return may_lead(runtime_, *analysed_, call_) &&
           estimator().on_cpu().expected >= kShortestForScope;
  }

  Verdict verdict() const { return analysed_->facts().finding.verdict; }
  bool tiny() const { return !report_.pinned && loaded_.too_short(analysed_->demand().cycles); }

  bool runs_around_pivot() const {
    return analysed_->facts().finding.pivot && !analysed_->may_leave &&
           !analysed_->cpu_plan().obstacle &&
           (report_.pinned || stock_seconds(analysed_->demand()) >= kBrief);
  }

  int32_t run_as_analysed() {
    if (runs_around_pivot()) return dispatch(runtime_, loaded_, analysed_, call_, device_, report_);
    if (verdict() != Verdict::Independent) return run_unproven();
    if (const char* obstacle = analysed_->cpu_plan().obstacle) {
      return leave_to_stock(analysed_->safe_way(), obstacle);
    }
    if (tiny()) return report_.too_short();
    return dispatch(runtime_, loaded_, analysed_, call_, device_, report_, precedent_);
  }

  int32_t run_unproven() {
    const analysis::Finding& finding = analysed_->facts().finding;
    const bool own = finding.private_in_original && has_own_scratch(module_);
    // Where an inspector exists, the loop is known to be wrong on threads for some data.
    const bool races =
        (verdict() == Verdict::Dependent && !own) || finding.shares_update || loaded_.inspector();
    const int32_t how = races || tiny() ? CYOFFLOAD_SERIAL : module_.fallback;
    if (how == CYOFFLOAD_SERIAL || !call_.team) grant_pass_if_brief();
    if (precedent_.may_set && !report_.pinned) {
      loaded_.routines().keep(loaded_, call_, {analysed_, Pin::Kind::Auto, call_.threads, how});
    }
    if (finding.line == 0 || !(report_.pinned || report_.recording())) {
      return leave_to_stock(how, finding.reason);
    }
    return leave_to_stock(how, fmt::format("line {}: {}", finding.line, finding.reason));
  }

  // The data may show the iterations independent, or bound what a device needs.
  int32_t run_inspected() {
    const bool undecided = verdict() == Verdict::Undecided;
    if (!undecided && !analysed_->needs_bounds()) {
      precedent_.may_set = true;
      return run_as_analysed();
    }
    const Companion& inspector = *loaded_.inspector();
    if (auto known = loaded_.inspected_before(*analysed_, call_.arguments)) {
      analysed_ = std::move(known);
      return run_as_analysed();
    }
    // What reads no data is inspected only once, so it pays as soon as the launch is repeated.
    const bool repeats =
        undecided && !inspector.reads_data && analysed_->count_launch() > 1 && !brief();
    if (!(report_.pinned ? undecided || device_ : repeats || inspection_pays())) {
      precedent_.may_set = !undecided;
      if (!undecided) return run_as_analysed();
      return leave_to_stock(CYOFFLOAD_SERIAL, "testing its data for dependences would not pay.");
    }
    const auto observed =
        inspect(inspector, analysed_->facts(), call_, runtime_.pool, analysed_->demand().cycles);
    if (observed) analysed_ = loaded_.analyse_again(*analysed_, call_.arguments, *observed);
    return run_as_analysed();
  }

  double cycles_of(const Companion& companion) const {
    const auto values =
        ir::initial_values(companion.region, companion.arguments(call_.arguments).data());
    return ir::evaluate(companion.work.cycles, values).f;
  }

  schedule::Estimator estimator() const {
    return {loaded_.experience(), demand_of(*analysed_, call_, runtime_.pool)};
  }

  bool inspection_pays() {
    if (verdict() != Verdict::Independent) return beats_one_thread(*loaded_.inspector());
    const Fleet::Candidates* known = runtime_.fleet.candidates_if_known();
    return (!known || !known->gpus.empty()) &&
           bounds_pay(estimator(), cycles_of(*loaded_.inspector()));
  }

  // Whether to look at the data first, rather than run the original loop.
  bool beats_one_thread(const Companion& companion) {
    const schedule::Estimator timed = estimator();
    const auto choice = choose_inspection(timed, cycles_of(companion), !report_.recording());
    if (!choice.inspects && choice.is_best && choice.estimate.record.samples > 2) {
      grant_pass_if_brief();
      timed.count(choice.estimate, kLaunchesInAPass * brief());
    }
    report_.time_as(timed, choice.estimate);
    return choice.inspects;
  }

  int32_t run_searched() {
    if (report_.pinned || !brief() || beats_one_thread(*loaded_.search()))
      return run_until_leaving();
    return report_.too_short();
  }

  // Runs the iterations before the first that may leave. The original loop goes on from there.
  int32_t run_until_leaving() {
    const int64_t trips = analysed_->facts().trips;
    const int64_t sure = search(*loaded_.search(), analysed_->facts(), call_, runtime_.pool,
                                runtime_.options.instruction_set);
    int32_t outcome = CYOFFLOAD_DONE;
    if (analysed_->has_no_effect()) {
      if (device_) report_.trouble = "it only looks for the iteration that leaves, on the CPU.";
      report_.ran(kCpu, {}, false);
    } else if (sure == 0 && trips > 0) {
      return leave_to_stock(CYOFFLOAD_SERIAL, "it may leave the loop in its first iteration.");
    } else {
      const SlotOverride shortened(call_.arguments[loaded_.trips_slot()], sure);
      find_facts();
      outcome = run_as_analysed();
    }
    if (outcome != CYOFFLOAD_DONE || sure == trips) return outcome;
    call_.resume = sure;
    return CYOFFLOAD_SERIAL;
  }

  // Whether the launch would be over on one thread before entering the runtime could pay.
  bool brief() const {
    const schedule::Demand& demand = analysed_->demand();
    if (call_.team && call_.threads != 1) {
      return !demand.depends_on_data && stock_seconds(demand) < kBriefAgainstThreads;
    }
    return stock_seconds(demand) < kBrief;
  }

  void grant_pass_if_brief() {
    if (!report_.pinned && brief() && !analysed_->demand().order_matters)
      loaded_.grant_pass(analysed_->demand().cycles);
  }

  int32_t leave_to_stock(int32_t how, std::string_view reason) {
    show(scope_, false);
    return report_.original_loop(how, kStock, reason);
  }

  Runtime& runtime_;
  const cyoffload_region& module_;
  cyoffload_call& call_;
  cyoffload_scope* scope_ = scope_of(call_);  // Null once it has been offered this launch.
  Report report_;
  Loaded& loaded_;
  std::optional<Pin> pin_;    // Of its Arrays.
  Member* device_ = nullptr;  // The pinned one.
  std::shared_ptr<Analysed> analysed_;
  Precedent precedent_;
};

std::optional<int32_t> follow_routine(Runtime& runtime, cyoffload_region& module,
                                      cyoffload_call& call) {
  auto* loaded =
      static_cast<Loaded*>(std::atomic_ref(module.loaded).load(std::memory_order_acquire));
  if (!loaded || !loaded->obstacle().empty() || call.size > sizeof call) return std::nullopt;
  if (only_asks(call) || !lent_to(call).empty() || runtime.storages.ever_pinned)
    return std::nullopt;
  if (const cyoffload_scope* scope = scope_of(call); scope && scope->watched) return std::nullopt;
  Pin::Kind pin = Pin::Kind::Auto;
  if (*runtime.watch.flag() || loaded->header_pin()) {
    if (runtime.watch.recording()) return std::nullopt;
    pin = runtime.watch.pin_for(loaded->header_pin()).kind;
  }
  return loaded->routines().follow(runtime.pool, *loaded, pin, call, false);
}

int32_t schedule_launch(Runtime& runtime, cyoffload_region& module, cyoffload_call& call) {
  const cpu::BlockedSignals blocked(cpu::BlockedSignals::BetweenSteps);
  return Launch(runtime, module, call).run();
}

}  // namespace

int32_t launch(Runtime& runtime, cyoffload_region& module, cyoffload_call& call) try {
  call.resume = 0;
  call.ticket = 0;
  if (const auto outcome = follow_routine(runtime, module, call)) return *outcome;
  const int32_t outcome = schedule_launch(runtime, module, call);
  Report::hand_over(call);
  return outcome;
} catch (...) {
  show(scope_of(call), false);
  throw;
}

std::string show(cyoffload_scope* scope, bool ending) noexcept {
  if (!scope || !scope->state) return "";
  const cpu::BlockedSignals blocked(cpu::BlockedSignals::Interrupts);
  auto* state = static_cast<Scope*>(scope->state);
  ending ? state->end() : state->show();
  std::string loss = state->loss();
  if (ending) {
    delete state;
    scope->state = nullptr;
    scope->watched = 0;
  }
  return loss;
}

void finish(Runtime& runtime, cyoffload_call& call) { Report::finish(runtime, call); }

}  // namespace cyoffload::launch
