#include "launch/launch.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdio>
#include <utility>

#include "launch/execution.hpp"
#include "launch/fleet_gpus.hpp"
#include "schedule/plan.hpp"

namespace cyoffload::launch {
namespace {

using schedule::Estimate;
using schedule::Estimator;
using schedule::Pin;
using schedule::Record;
using schedule::Step;

constexpr std::string_view kCpu = "cpu", kStock = "stock";
constexpr std::string_view kTooShort = "so short that the original loop ran, on one thread.";

// What `finish` needs once the module has run the original loop.
struct Ticket {
  Clock::time_point start;
  std::optional<Record> record;
  std::optional<std::pair<Estimator, Estimate>> lesson;
};

class Launch {
 public:
  Launch(Runtime& runtime, cyoffload_region& module, cyoffload_call& call)
      : runtime_(runtime),
        module_(module),
        call_(call),
        recording_(runtime.watch.recording()),
        start_(recording_ ? Clock::now() : Clock::time_point()),
        loaded_(runtime.load(module)) {}

  int32_t run() {
    choose_pin();
    if (pin_.kind == Pin::Kind::Off) return original_loop(CYOFFLOAD_STOCK, kStock, "pinned off.");
    if (!loaded_.obstacle().empty()) {
      return original_loop(module_.fallback, kStock, loaded_.obstacle());
    }
    if (call_.size != sizeof call_) {
      return original_loop(module_.fallback, kStock, for_newer_runtime("its interface differs"));
    }

    analysed_ = loaded_.recent(call_.arguments);
    if (!analysed_) {
      if (!pinned() && !recording_ && loaded_.too_short_to_analyse(call_.arguments)) {
        return original_loop(CYOFFLOAD_SERIAL, kCpu, kTooShort);
      }
      analysed_ = loaded_.analyse(call_.arguments, runtime_.options.instruction_set);
    }
    const analysis::Finding& finding = analysed_->facts().finding;
    return finding.verdict == analysis::Verdict::Independent ? run_independent()
                                                             : run_unproven(finding);
  }

 private:
  bool pinned() const { return pin_.kind != Pin::Kind::Auto; }

  bool tiny() const { return !pinned() && loaded_.too_short(analysed_->demand().cycles); }

  void choose_pin() try {
    runtime_.check_options();
    pin_ = runtime_.watch.pin_for(loaded_.header_pin());
    member_ = runtime_.fleet.find(pin_);
  } catch (const schedule::NoSuchDevice& error) {
    if (call_.can_raise) throw;
    // Skipping the loop would leave a wrong answer, with no exception to say so.
    if (!runtime_.warned.exchange(true)) std::fprintf(stderr, "cyoffload: %s\n", error.what());
    pin_ = {Pin::Kind::Cpu};
    refusal_ = error.what();
  }

  // Analysis alone could not show the iterations independent.
  int32_t run_unproven(const analysis::Finding& finding) {
    const bool dependent = finding.verdict == analysis::Verdict::Dependent;
    const int32_t how = dependent || tiny() ? CYOFFLOAD_SERIAL : module_.fallback;
    if (!recording_ && !pinned()) return original_loop(how, kStock, finding.reason);
    const std::string place = finding.line ? fmt::format("line {}: ", finding.line) : "";
    return original_loop(how, kStock, place + finding.reason);
  }

  int32_t run_independent() {
    if (const char* obstacle = analysed_->cpu_plan().obstacle) {
      return original_loop(safe_way(), kStock, obstacle);
    }
    if (tiny()) return original_loop(CYOFFLOAD_SERIAL, kCpu, kTooShort);
    const Estimator estimator(loaded_.experience(), demand());
    loaded_.load_history_if_it_pays(runtime_.options.cache, estimator.demand());
    Execution execution(runtime_.pool, *analysed_, call_);
    try {
      if (!pinned()) return run_scheduled(execution, estimator);
      if (!member_ || !run_pinned_to_device(execution, estimator)) {
        run_pinned_to_cpu(execution, estimator);
      }
      return conclude(execution);
    } catch (const std::bad_alloc&) {
      if (execution.finished()) return results_of(execution);
      loaded_.write_results(execution.variables(), call_.arguments);
      call_.resume = execution.done();
      return CYOFFLOAD_SERIAL;
    }
  }

  schedule::Demand demand() const {
    schedule::Demand demand = analysed_->demand();
    const int limit = runtime_.pool.limit();
    demand.threads = call_.threads > 0 ? std::min(call_.threads, limit) : limit;
    demand.stock_threads = call_.team && analysed_->stock_is_safe() ? demand.threads : 1;
    return demand;
  }

  int32_t safe_way() const {
    return analysed_->stock_is_safe() ? CYOFFLOAD_STOCK : CYOFFLOAD_SERIAL;
  }

  void run_pinned_to_cpu(Execution& execution, const Estimator& estimator) {
    if (execution.finished()) return;
    const Estimate estimate = estimator.on_cpu();
    predicted_ = estimate.expected;
    const double seconds = execution.run_on_cpu(estimator.demand().trips, estimate);
    if (!execution.error()) estimator.learn(estimate, execution.done(), seconds);
  }

  // False if the device cannot take the launch.
  bool run_pinned_to_device(Execution& execution, const Estimator& estimator) {
    if (execution.finished()) return true;
    const DeviceLaunch& launch = analysed_->on(member_->runner);
    std::string obstacle = launch.obstacle();
    if (analysed_->device_end() == 0) obstacle = "its one iteration leaves scratch for the host.";
    if (!obstacle.empty()) {
      refusal_ = fmt::format("{} cannot run it: {}", member_->info().name, obstacle);
      return false;
    }
    const Estimate estimate =
        estimator.on_device(member_->gpu.place, member_->gpu.card,
                            fit_of(launch, estimator.demand().trips), estimator.on_cpu());
    predicted_ = estimate.expected;
    note_ = launch.note();
    execution.run_on_device(*member_, estimator, estimate);
    return true;
  }

  int32_t run_scheduled(Execution& execution, const Estimator& estimator) {
    FleetGpus gpus(runtime_.fleet, runtime_.background, analysed_);
    // A trace should show the choice, not an experiment.
    schedule::Plan plan(estimator, gpus, !recording_);
    while (!execution.finished()) {
      const Step step = plan.next();
      if (execution.done() == 0) predicted_ = step.estimate.expected;
      if (step.where == Step::Where::Stock) return run_as_stock(estimator, step.estimate);
      if (step.where == Step::Where::Cpu) {
        plan.ran_on_cpu(step.end, execution.run_on_cpu(step.end, step.estimate));
      } else {
        move_to(gpus.member(step.gpu), execution, estimator, step.estimate);
      }
    }
    if (!execution.error()) plan.finish();
    if (!execution.device()) refusal_ = gpus.refusal();
    return conclude(execution);
  }

  void move_to(Member& member, Execution& execution, const Estimator& estimator,
               const Estimate& estimate) {
    note_ = analysed_->on(member.runner).note();
    if (execution.done() > 0) {
      note_ += fmt::format("{}the CPU ran the first {} iterations.", note_.empty() ? "" : "\n",
                           execution.done());
    }
    execution.run_on_device(member, estimator, estimate);
  }

  int32_t run_as_stock(const Estimator& estimator, const Estimate& estimate) {
    ticket().lesson.emplace(estimator, estimate);
    return original_loop(safe_way(), kStock, "the original loop was measured to be faster.");
  }

  int32_t conclude(const Execution& execution) {
    const std::string& trouble = refusal_.empty() ? execution.handed_back() : refusal_;
    const bool missed = pinned() && !trouble.empty();
    if (!recording_ && !missed) return results_of(execution);

    // An empty launch has done all that its pin asked.
    const Member* device = analysed_->facts().trips == 0 ? member_ : execution.device();
    Record record =
        describe(device ? device->info().name : kCpu, trouble.empty() ? note_ : trouble);
    record.bytes_to_device = execution.traffic().to_device;
    record.bytes_to_host = execution.traffic().to_host;
    // The error is raised as it would be anywhere, and the caller may well expect it.
    if (missed && !execution.error()) runtime_.watch.report_miss(record);
    if (recording_) {
      record.seconds = seconds_since(start_);
      runtime_.watch.record(record);
    }
    return results_of(execution);
  }

  int32_t results_of(const Execution& execution) {
    loaded_.write_results(execution.variables(), call_.arguments);
    call_.error = execution.error();
    return execution.error() ? CYOFFLOAD_FAILED : CYOFFLOAD_DONE;
  }

  int32_t original_loop(int32_t how, std::string_view device, std::string_view reason) {
    if (pinned() && pin_.kind != Pin::Kind::Off)
      runtime_.watch.report_miss(describe(device, reason));
    if (recording_) ticket().record = describe(device, reason);
    call_.ticket = reinterpret_cast<intptr_t>(ticket_.release());
    return how;
  }

  Ticket& ticket() {
    if (!ticket_) ticket_ = std::make_unique<Ticket>(Ticket{Clock::now()});
    return *ticket_;
  }

  Record describe(std::string_view device, std::string_view reason) const {
    return {.file = module_.file,
            .function = module_.function,
            .line = module_.line,
            .device = std::string(device),
            .reason = std::string(reason),
            .iterations = analysed_ ? analysed_->facts().trips : 0,
            .thread_cap = call_.threads < runtime_.pool.limit() ? call_.threads : 0,
            .predicted_seconds = predicted_};
  }

  Runtime& runtime_;
  const cyoffload_region& module_;
  cyoffload_call& call_;
  const bool recording_;
  const Clock::time_point start_;
  Loaded& loaded_;
  Pin pin_;
  Member* member_ = nullptr;  // The pinned device.
  std::shared_ptr<Analysed> analysed_;
  std::unique_ptr<Ticket> ticket_;
  double predicted_ = 0;
  std::string refusal_;  // Why a device did not get the launch.
  std::string note_;     // What else the trace should say.
};

}  // namespace

int32_t launch(Runtime& runtime, cyoffload_region& module, cyoffload_call& call) {
  call.resume = 0;
  call.ticket = 0;
  return Launch(runtime, module, call).run();
}

void finish(Runtime& runtime, cyoffload_call& call) {
  const std::unique_ptr<Ticket> ticket(reinterpret_cast<Ticket*>(std::exchange(call.ticket, 0)));
  if (!ticket) return;
  const double seconds = seconds_since(ticket->start);
  if (ticket->lesson) {
    const auto& [estimator, estimate] = *ticket->lesson;
    estimator.learn(estimate, estimator.demand().trips, seconds);
  }
  if (ticket->record) {
    ticket->record->seconds = seconds;
    runtime.watch.record(*ticket->record);
  }
}

}  // namespace cyoffload::launch
