#include "launch/execution.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "device/timed.hpp"
#include "launch/fleet_gpus.hpp"
#include "launch/state.hpp"
#include "schedule/ways.hpp"

namespace cyoffload::launch {
namespace {

// After this many pieces that needed the host, the device is only repeating the CPU's work.
constexpr int kMostTries = 4;

// Far below the few seconds after which a display's watchdog kills a kernel.
constexpr double kWatchedKernelSeconds = 0.1;

// For work that depends on data: how far a guess may fall short, and what to assume at first.
constexpr double kGuessMargin = 8;
constexpr double kCyclesForAllThreads = 5e7;

// The CPU code takes as many threads as the work pays for, so a guess must not be far too low.
double likely_cycles(const schedule::Demand& demand, const schedule::Estimate& estimate) {
  // The number of threads shows in such sums, so no measurement may steer it.
  if (demand.threads_matter) return demand.cycles * (demand.depends_on_data ? kGuessMargin : 1);
  if (demand.depends_on_data && !estimate.measured())
    return std::max(demand.cycles, kCyclesForAllThreads);
  if (!estimate.measured() || !(demand.depends_on_data || demand.scattered)) return demand.cycles;
  return demand.cycles * std::max(1.0, schedule::work_shown(estimate));
}

}  // namespace

// From the model alone: a measurement would cut a float sum differently on each run.
int64_t longest_piece(const schedule::Demand& demand, const Member& member,
                      const DeviceLaunch& launch) {
  if (!member.info().has_watchdog) return std::numeric_limits<int64_t>::max();
  const double seconds = kernel_seconds(demand, member.gpu.card, fit_of(launch, demand.trips));
  const double share = std::min(1.0, kWatchedKernelSeconds / seconds);
  return std::max<int64_t>(1, static_cast<int64_t>(share * static_cast<double>(demand.trips)));
}

CpuJob job_for(const Analysed& analysed, const cyoffload_call& call, int64_t begin, int64_t end,
               const schedule::Estimate& estimate) {
  const schedule::Demand& demand = analysed.demand();
  const double share = static_cast<double>(end - begin) / static_cast<double>(demand.trips);
  CpuJob job{.arguments = call.arguments,
             .begin = begin,
             .end = end,
             .cycles = share * likely_cycles(demand, estimate),
             .uneven = demand.uneven,
             .threads = schedule::on_one_thread(estimate.place) ? 1 : call.threads,
             .team = call.team,
             .eager = estimate.place != 0 && !demand.threads_matter};
  if (call.size > offsetof(cyoffload_call, interrupt_error)) {
    job.interrupt = call.interrupt;
    job.interrupt_error = call.interrupt_error;
  }
  return job;
}

Execution::Execution(cpu::Pool& pool, Analysed& analysed, const cyoffload_call& call)
    : pool_(pool),
      analysed_(analysed),
      call_(call),
      variables_(starting_variables(*analysed.facts().region, call.arguments)) {}

double Execution::run_on_cpu(int64_t end, const schedule::Estimate& estimate) {
  const auto start = Clock::now();
  run_cpu_code(end, estimate);
  return seconds_since(start);
}

void Execution::run_on_device(Member& member, const schedule::Estimator& estimator,
                              const schedule::Estimate& estimate) {
  DeviceLaunch& launch = analysed_.on(member.runner);
  // Compiling is no part of what the next launch will take.
  const DeviceOutcome build = launch.built() ? DeviceOutcome{} : launch.build();
  const int64_t first = done_;
  const auto start = Clock::now();
  const Stop stop = build.stop == Stop::None ? run_kernels(member, launch) : build.stop;
  member.rest_after(stop);
  member.note_slots_for(analysed_.demand().bytes);
  if (build.stop != Stop::None) handed_back_ = member.info().name + ": " + build.reason;

  if (!finished()) run_cpu_code(analysed_.facts().trips);
  if (error_ == 0 && (stop == Stop::None || stop == Stop::Status)) {
    estimator.learn(estimate, done_ - first, seconds_since(start), !member.warm.exchange(true));
  }
}

void Execution::run_cpu_code(int64_t end, const schedule::Estimate& estimate) {
  const device::Timed timed(device::Activity::Cpu);
  const auto run_up_to = [&](int64_t stop) {
    if (error_ != 0 || stop <= done_) return;
    const CpuJob job = job_for(analysed_, call_, done_, stop, estimate);
    const CpuOutcome outcome =
        launch::run_on_cpu(pool_, analysed_.facts(), analysed_.cpu_plan(), job, variables_);
    done_ = outcome.stopped_at;
    error_ = outcome.error;
  };
  if (const std::optional<int64_t> pivot = analysed_.facts().finding.pivot) {
    run_up_to(std::min(*pivot, end));
    run_up_to(std::min(*pivot + 1, end));
  }
  run_up_to(end);
}

Stop Execution::run_kernels(Member& member, DeviceLaunch& launch) {
  DeviceRequest request{.arguments = call_.arguments,
                        .variables = variables_,
                        .end = analysed_.device_end(),
                        .team = {&pool_, call_.threads, call_.team},
                        .longest_piece = longest_piece(analysed_.demand(), member, launch)};
  Stop stop = Stop::None;
  for (int tries = 0; tries < kMostTries && error_ == 0 && done_ < request.end; ++tries) {
    request.begin = done_;
    const DeviceOutcome outcome = launch.run(request);
    traffic_.to_device += outcome.traffic.to_device;
    traffic_.to_host += outcome.traffic.to_host;
    if (outcome.resume > done_) device_ = &member;
    done_ = outcome.resume;
    if (outcome.stop == Stop::None) break;
    stop = outcome.stop;
    handed_back_ = fmt::format("{} handed iteration {} back to the CPU: {}", member.info().name,
                               done_, outcome.reason);
    if (stop != Stop::Status) break;
    run_cpu_code(outcome.suspect_end);
  }
  return stop;
}

}  // namespace cyoffload::launch
