#include "launch/dispatch.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "launch/advice.hpp"
#include "launch/fleet_gpus.hpp"
#include "schedule/plan.hpp"

namespace cyoffload::launch {
namespace {

using schedule::Estimate;
using schedule::Step;

// Longer launches feel neither the scheduler, nor, after that, the way into the runtime.
constexpr double kLongestRoutineLaunch = 5e-4, kLongestPassed = 6e-5;

int32_t how_to_run(const Estimate& way) {
  if (!schedule::is_original(way.place)) return CYOFFLOAD_DONE;
  return schedule::on_one_thread(way.place) ? CYOFFLOAD_SERIAL : CYOFFLOAD_STOCK;
}

struct Dispatch {
  int32_t run(Member* device) try {
    if (const std::optional<int64_t> pivot = analysed->facts().finding.pivot) {
      (device ? report.trouble : report.note) = fmt::format(
          "iteration {} may write what others use, so it runs alone between them, on the CPU.",
          *pivot);
    } else if (!report.pinned) {
      return run_scheduled();
    } else if (device && !execution.finished()) {
      run_on_pinned(*device);
    }
    if (!execution.finished()) run_on_cpu();
    // An empty launch has done all that its pin asked.
    return conclude(trips == 0 ? device : execution.device());
  } catch (const std::bad_alloc&) {
    if (execution.finished()) return results();
    loaded.write_results(execution.variables(), call.arguments);
    call.resume = execution.done();
    return report.original_loop(CYOFFLOAD_SERIAL, kStock, "out of memory.");
  }

  void run_on_cpu() {
    const schedule::Ways ways(estimator, schedule::Ways::OnlyOurs);
    const Estimate& estimate = report.recording() ? ways.best() : ways.choose(estimator);
    report.predicted_seconds = estimate.expected;
    const int64_t first = execution.done();
    const double seconds = execution.run_on_cpu(trips, estimate);
    if (!execution.error()) estimator.learn(estimate, trips - first, seconds);
    set_precedent(ways, estimate);
  }

  // Runs nothing if the device cannot take the launch.
  void run_on_pinned(Member& member) {
    const DeviceLaunch& launch = analysed->on(member.runner);
    std::string obstacle = launch.obstacle();
    if (analysed->device_end() == 0) obstacle = "its one iteration leaves scratch for the host.";
    if (!obstacle.empty()) {
      report.trouble = fmt::format("{} cannot run it: {}", member.info().name, obstacle);
      return;
    }
    const auto& [place, card] = member.gpu;
    const Estimate estimate =
        estimator.on_device(place, card, fit_of(launch, trips), estimator.on_cpu());
    report.predicted_seconds = estimate.expected;
    run_on(member, estimate);
  }

  void run_on(Member& member, const Estimate& estimate) {
    report.note = analysed->on(member.runner).note();
    if (execution.done() > 0) {
      report.note += fmt::format("{}the CPU ran the first {} iterations.",
                                 report.note.empty() ? "" : "\n", execution.done());
    }
    execution.run_on_device(member, estimator, estimate);
    report.trouble = execution.handed_back();
  }

  int32_t run_scheduled() {
    FleetGpus gpus(runtime.fleet, runtime.background, {analysed}, Lodging::Visiting);
    // A trace should show the choice, not an experiment.
    schedule::Plan plan(estimator, gpus, !report.recording());
    while (!execution.finished()) {
      const Step step = plan.next();
      if (execution.done() == 0) report.predicted_seconds = step.estimate.expected;
      if (plan.stays_on_host() && step.end == trips && execution.done() == 0)
        set_precedent(plan.ways(), step.estimate);
      if (step.where == Step::Where::Stock) {
        plan.finish();
        return run_as_stock(step.estimate);
      }
      if (step.where == Step::Where::Gpu) {
        run_on(gpus.member(step.gpu), step.estimate);
      } else {
        plan.ran_on_cpu(step.end, execution.run_on_cpu(step.end, step.estimate));
      }
    }
    if (!execution.error()) plan.finish();
    if (!execution.device() && report.trouble.empty()) report.trouble = gpus.refusal();
    return conclude(execution.device());
  }

  int32_t run_as_stock(const Estimate& estimate) {
    report.time_as(estimator, estimate);
    const int32_t how = how_to_run(estimate);
    if (how == CYOFFLOAD_SERIAL && estimate.expected < kLongestPassed) return report.too_short();
    return report.original_loop(how, kStock, "the original loop was measured to be faster.");
  }

  // Spares the launches after a short one the scheduler, or even the runtime.
  void set_precedent(const schedule::Ways& ways, const Estimate& way) {
    if (!precedent.may_set || way.place != ways.best().place) return;
    const double analysis = std::exchange(precedent.analysis_seconds, 0);
    if (analysis > 0 && loaded.keeps_analysing(analysis)) spare_analysis(ways, analysis);
    if (way.expected >= kLongestRoutineLaunch || !ways.settled() || analysis > 0) return;
    const int32_t how = how_to_run(way);
    if (how == CYOFFLOAD_SERIAL && way.expected < kLongestPassed) {
      loaded.grant_pass(estimator.demand().cycles);
      estimator.count(way, kLaunchesInAPass);
    }
    const auto pin = report.pinned ? schedule::Pin::Kind::Cpu : schedule::Pin::Kind::Auto;
    loaded.routines().keep(
        loaded, call, {analysed, pin, call.threads, how, estimator, way, precedent.after_scope});
  }

  // Sizes keep changing. The original loop may then win by needing no analysis.
  void spare_analysis(const schedule::Ways& ways, double seconds) {
    const schedule::Demand& demand = estimator.demand();
    const Estimate* serial = ways.original(1);
    const Estimate* threaded = ways.original(demand.stock_threads);
    const double to_beat = ways.best().expected + seconds;
    const bool serial_wins = serial && serial->expected < to_beat;
    const bool threads_win = threaded && threaded != serial && threaded->expected < to_beat &&
                             !(serial_wins && serial->expected < threaded->expected);
    if (threads_win && loaded.routines().keep_for_any_length(loaded, *analysed, call)) return;
    if (serial_wins) loaded.grant_pass(demand.cycles);
  }

  int32_t conclude(const Member* device) {
    report.ran(device ? device->info().name : kCpu, execution.traffic(), execution.error() != 0);
    return results();
  }

  int32_t results() {
    loaded.write_results(execution.variables(), call.arguments);
    call.error = execution.error();
    return execution.error() ? CYOFFLOAD_FAILED : CYOFFLOAD_DONE;
  }

  Runtime& runtime;
  Loaded& loaded;
  const std::shared_ptr<Analysed>& analysed;
  cyoffload_call& call;
  Report& report;
  Precedent precedent;
  const int64_t trips = analysed->facts().trips;
  const schedule::Estimator estimator{loaded.experience(),
                                      demand_of(*analysed, call, runtime.pool)};
  Execution execution{runtime.pool, *analysed, call};
};

}  // namespace

schedule::Demand demand_of(const Analysed& analysed, const cyoffload_call& call, cpu::Pool& pool) {
  schedule::Demand demand = analysed.demand();
  demand.threads = call.threads > 0 ? std::min(call.threads, pool.limit()) : pool.limit();
  const bool openmp = call.team && analysed.safe_way() == CYOFFLOAD_STOCK && !cpu::Pool::forked() &&
                      !pool.making_room();
  demand.stock_threads = openmp ? demand.threads : 1;
  return demand;
}

int32_t dispatch(Runtime& runtime, Loaded& loaded, const std::shared_ptr<Analysed>& analysed,
                 cyoffload_call& call, Member* device, Report& report, Precedent precedent) {
  precedent.may_set &= !device && report.trouble.empty();
  Dispatch launch{runtime, loaded, analysed, call, report, precedent};
  runtime.load_history(loaded, launch.estimator.demand());
  if (report.recording() && (device || !report.pinned) && !analysed->facts().finding.pivot) {
    report.advice =
        advice_on_wrapping(runtime, analysed->facts(), call.arguments, launch.estimator, device);
  }
  return launch.run(device);
}

}  // namespace cyoffload::launch
