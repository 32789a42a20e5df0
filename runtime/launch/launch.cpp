#include "launch/launch.hpp"

#include <fmt/core.h>

#include <cstdio>
#include <utility>

#include "ir/evaluate.hpp"
#include "launch/dispatch.hpp"
#include "launch/on_arrays.hpp"
#include "launch/scope.hpp"
#include "schedule/inspection.hpp"

namespace cyoffload::launch {
namespace {

using analysis::Verdict;
using schedule::Pin;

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
    if (!runtime_.storages.empty()) {
      if (launch_on_arrays(runtime_, loaded_, call_, report_, pin_)) return CYOFFLOAD_DONE;
      scope_ = scope_of(call_);
    }
    if (choose_pin() == Pin::Kind::Off) return leave_to_stock(CYOFFLOAD_STOCK, "pinned off.");
    if (call_.size > offsetof(cyoffload_call, only_asks) && call_.only_asks) return CYOFFLOAD_DONE;
    if (!loaded_.obstacle().empty()) return leave_to_stock(module_.fallback, loaded_.obstacle());
    if (call_.size > sizeof call_) {
      return leave_to_stock(module_.fallback, for_newer_runtime("its interface differs"));
    }
    find_facts();
    if (run_in_scope()) return CYOFFLOAD_DONE;
    if (enter_race()) return run_short();
    if (loaded_.search() && verdict() == Verdict::Independent && !tiny())
      return run_until_leaving();
    if (loaded_.inspector() && can_inspect(analysed_->facts()) && !tiny()) return run_inspected();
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
      analysis_seconds_ = seconds_since(start);
    }
    report_.iterations = analysed_->facts().trips;
  }

  // Has the launch timed if a race needs that. True if the lap is the original loop's.
  bool enter_race() {
    const schedule::Demand& demand = analysed_->demand();
    if (report_.pinned || report_.recording() || demand.order_matters || demand.depends_on_data)
      return false;
    const auto lap = loaded_.race().next(demand.cycles);
    if (!lap) return false;
    report_.time([&loaded = loaded_, lap = *lap, threads = call_.team && call_.threads != 1,
                  before = lap->is_serial() ? 0 : analysis_seconds_](double seconds) {
      loaded.raise_tiny_cycles(loaded.race().finish(lap, before + seconds, threads));
    });
    return lap->is_serial();
  }

  // False if nothing ran, and the host's memory is current.
  bool run_in_scope() {
    if (!scope_) return false;
    // Code that looked at the arrays may have changed the pin too.
    if (scope_->state && !static_cast<Scope*>(scope_->state)->suits(report_.pinned, device_))
      show(scope_, true);
    if (!scope_->state) {
      if (report_.pinned ? !device_ : !may_lead(runtime_, *analysed_, call_)) return false;
      scope_->state = new Scope(runtime_, *scope_, device_, loaded_);
    }
    auto& scope = *static_cast<Scope*>(std::exchange(scope_, nullptr)->state);
    return scope.run(loaded_, analysed_, call_, report_);
  }

  Verdict verdict() const { return analysed_->facts().finding.verdict; }
  bool tiny() const { return !report_.pinned && loaded_.too_short(analysed_->demand().cycles); }

  int32_t run_as_analysed() {
    if (verdict() != Verdict::Independent) return run_unproven();
    if (const char* obstacle = analysed_->cpu_plan().obstacle) {
      return leave_to_stock(analysed_->safe_way(), obstacle);
    }
    if (tiny()) return run_short();
    return dispatch(runtime_, loaded_, analysed_, call_, device_, report_);
  }

  int32_t run_unproven() {
    const analysis::Finding& finding = analysed_->facts().finding;
    // Where an inspector exists, the loop is known to be wrong on threads for some data.
    const bool races =
        verdict() == Verdict::Dependent || finding.shares_update || loaded_.inspector();
    const int32_t how = races || tiny() ? CYOFFLOAD_SERIAL : module_.fallback;
    if (finding.line == 0 || !(report_.pinned || report_.recording())) {
      return leave_to_stock(how, finding.reason);
    }
    return leave_to_stock(how, fmt::format("line {}: {}", finding.line, finding.reason));
  }

  // The data may show the iterations independent, or bound what a device needs.
  int32_t run_inspected() {
    const bool undecided = verdict() == Verdict::Undecided;
    if (!undecided && !analysed_->needs_bounds()) return run_as_analysed();
    if (!(report_.pinned ? undecided || device_ : inspection_pays())) {
      if (!undecided) return run_as_analysed();
      return leave_to_stock(CYOFFLOAD_SERIAL, "testing its data for dependences would not pay.");
    }
    const auto observed = inspect(*loaded_.inspector(), analysed_->facts(), call_, runtime_.pool,
                                  analysed_->demand().cycles);
    if (observed) analysed_ = loaded_.analyse_again(*analysed_, call_.arguments, *observed);
    return run_as_analysed();
  }

  bool inspection_pays() {
    const Companion& inspector = *loaded_.inspector();
    const auto values =
        ir::initial_values(inspector.region, inspector.arguments(call_.arguments).data());
    const double cycles = ir::evaluate(inspector.work.cycles, values).f;
    const schedule::Estimator estimator(loaded_.experience(),
                                        demand_of(*analysed_, call_, runtime_.pool));
    if (verdict() == Verdict::Independent) {
      const Fleet::Candidates* known = runtime_.fleet.candidates_if_known();
      return (!known || !known->gpus.empty()) && bounds_pay(estimator, cycles);
    }
    const auto [inspects, estimate] = choose_inspection(estimator, cycles, !report_.recording());
    report_.time_as(estimator, estimate);
    return inspects;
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

  int32_t run_short() {
    return report_.original_loop(CYOFFLOAD_SERIAL, kCpu,
                                 "so short that the original loop ran, on one thread.");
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
  double analysis_seconds_ = 0;
};

}  // namespace

int32_t launch(Runtime& runtime, cyoffload_region& module, cyoffload_call& call) try {
  call.resume = 0;
  call.ticket = 0;
  return Launch(runtime, module, call).run();
} catch (...) {
  show(scope_of(call), false);
  throw;
}

void show(cyoffload_scope* scope, bool ending) noexcept {
  if (!scope || !scope->state) return;
  auto* state = static_cast<Scope*>(scope->state);
  if (!ending) return state->show();
  state->end();
  delete state;
  *scope = {};
}

void finish(Runtime& runtime, cyoffload_call& call) { Report::finish(runtime, call); }

}  // namespace cyoffload::launch
