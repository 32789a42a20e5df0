#include "launch/on_arrays.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "analysis/failures.hpp"
#include "launch/advice.hpp"
#include "launch/dispatch.hpp"
#include "launch/fleet_gpus.hpp"
#include "launch/launch.hpp"
#include "launch/lending.hpp"
#include "launch/on_storages.hpp"
#include "launch/state.hpp"
#include "schedule/follow.hpp"
#include "schedule/stay.hpp"

namespace cyoffload::launch {
namespace {

using schedule::Pin;

// A launch is waited for and timed until it has this many samples.
constexpr int kSamplesWanted = 2;
// The time of a launch that is shorter on the CPU would be mostly that of waiting for it.
constexpr double kLeastTimedSeconds = 2e-4;

std::shared_ptr<Analysed> facts_for(Loaded& loaded, const ir::Value* arguments) {
  std::shared_ptr<Analysed> analysed = loaded.recent(arguments);
  return analysed ? analysed : loaded.analyse(arguments);
}

schedule::Streak streak_of(const Operands::Whereabouts& data, double launches) {
  return {launches, data.newer_on_host, data.newer_on_device, static_cast<double>(data.habit.looks),
          static_cast<double>(data.habit.seen)};
}

}  // namespace

ArrayLaunch::ArrayLaunch(Runtime& runtime, Loaded& loaded, cyoffload_call& call, Report& report)
    : runtime_(runtime),
      loaded_(loaded),
      call_(call),
      report_(report),
      analysed_(facts_for(loaded, call.arguments)),
      operands_(runtime.storages, analysed_->facts(), call.arguments) {
  report.iterations = analysed_->facts().trips;
}

bool ArrayLaunch::run_as_pinned_or_scheduled() {
  runtime_.check_options();
  const std::optional<Pin> own = operands_.pin();
  const Pin pin = runtime_.watch.pin_for(own ? own : loaded_.header_pin());
  if (pin.kind == Pin::Kind::Auto) return run_scheduled();
  Member* const member = runtime_.fleet.find(pin);
  return member && run_on(*member);
}

bool ArrayLaunch::run_on(Member& member) {
  report_.pinned = true;
  return suits_devices() && run(member, operands_.lodging_on(&member), false);
}

void ArrayLaunch::hold_on_host() {
  report_.keep(std::make_shared<std::list<HostAccess>>(
      operands_.hold_on_host(Lodging::Visiting, report_.besides)));
  if (by_choice_) operands_.overlook_host();
}

bool ArrayLaunch::suits_devices() const {
  const analysis::Facts& facts = analysed_->facts();
  return facts.finding.verdict == analysis::Verdict::Independent && facts.trips > 0 &&
         analysed_->device_end() == facts.trips && device::drivers_usable();
}

bool ArrayLaunch::run_scheduled() {
  if (!suits_devices()) return false;
  const Operands::Whereabouts data = operands_.survey();
  const Lodging lodging = operands_.lodging_on(data.home);
  if (lodging == Lodging::Visiting) return false;
  by_choice_ = true;
  if (!data.home) {
    Member* const member = first_home(data, lodging);
    return member && run(*member, lodging, true);
  }
  // Only the user puts data on a device that is the CPU, and it is never worth taking back.
  if (data.shared || data.home->info().is_cpu) return run(*data.home, lodging, false);
  const schedule::Estimator times = estimator();
  const double cpu = times.on_cpu().expected;
  const bool learns = cpu > kLeastTimedSeconds;
  const schedule::Estimate there = estimate_on(*data.home, lodging);
  // A launch that was held up once must not send the data home.
  if (follows_data(streak_of(data, launches_to_come(data.habit)), data.home->gpu.card,
                   times.demand().threads, cpu, learns ? there.hoped : there.modelled)) {
    return run(*data.home, lodging, learns);
  }
  if (2 * data.newer_on_device > data.bytes_written) operands_.break_streaks();
  return false;
}

// Arrays on the host move as a scope's do, once the launches to come repay that.
Member* ArrayLaunch::first_home(const Operands::Whereabouts& data, Lodging lodging) {
  const Fleet::Candidates* known = runtime_.fleet.candidates_if_known();
  if (known && known->gpus.empty()) return nullptr;
  const schedule::Estimator times = estimator();
  const schedule::Demand& demand = times.demand();
  const schedule::Streak streak = streak_of(data, launches_to_come(data.habit));
  const schedule::Fit visitors{std::max(0.0, demand.bytes - data.bytes - data.bytes_written)};
  const double upkeep = streak.seconds_for_looks(schedule::kFastCard, demand.threads) +
                        transfer_seconds(schedule::kFastCard, visitors, demand.threads);
  const schedule::Stay stay{.round = demand,
                            .rounds = streak.launches,
                            .apart_seconds = times.on_cpu().expected - upkeep,
                            .bytes = data.bytes,
                            .bytes_written = data.bytes_written};
  if (stay.apart_seconds <= 0) return nullptr;
  FleetGpus gpus(runtime_.fleet, runtime_.background, {analysed_}, lodging);
  const schedule::Choice choice = choose_stay(stay, times, gpus);
  if (choice.saving > 0)
    loaded_.experience().book(&schedule::Ledger::missed, choice.saving / stay.rounds);
  return choice.gpu < 0 ? nullptr : &gpus.member(choice.gpu);
}

// As many as the module expects, or as last time, or as many again as so far.
double ArrayLaunch::launches_to_come(const Habit& habit) const {
  return std::max(
      {call_.repeats - habit.streak, habit.earlier_streak - habit.streak, habit.streak, 1.0});
}

schedule::Estimator ArrayLaunch::estimator() const {
  return {loaded_.experience(), demand_of(*analysed_, call_, runtime_.pool)};
}

schedule::Estimate ArrayLaunch::estimate_on(Member& member, Lodging lodging) const {
  const schedule::Estimator times = estimator();
  const schedule::Fit visitors =
      fit_of(analysed_->on(member.runner, lodging), analysed_->facts().trips, lodging);
  return times.at(schedule::stored_place(member.gpu.place),
                  stored_seconds(times.demand(), member.gpu.card, visitors));
}

bool ArrayLaunch::run(Member& member, Lodging lodging, bool learns) {
  const analysis::Facts& facts = analysed_->facts();
  DeviceLaunch& launch = analysed_->on(member.runner, lodging);
  const auto fail = [&](std::string_view how, const std::string& why) {
    report_.trouble = fmt::format("{} {}: {}", member.info().name, how, why);
    by_choice_ = false;
    return false;
  };
  if (const std::string obstacle = launch.obstacle(); !obstacle.empty())
    return fail("cannot run it", obstacle);
  if (const DeviceOutcome build = launch.build(); build.stop != Stop::None)
    return fail("cannot run it", build.reason);

  const bool estimates = learns || report_.recording();
  const schedule::Estimate estimate =
      estimates ? estimate_on(member, lodging) : schedule::Estimate();
  const auto holds = operands_.hold_on_host(lodging, report_.besides);
  std::vector<ir::Value> variables;
  if (!facts.region->state.empty()) variables = starting_variables(*facts.region, call_.arguments);
  const StoredRequest request{
      .member = member,
      .launch = launch,
      .lodging = lodging,
      .operands = operands_,
      .arguments = call_.arguments,
      .variables = variables,
      .team = {&runtime_.pool, call_.threads, call_.team},
      .longest_piece = longest_piece(analysed_->demand(), member, launch),
      .kernel_seconds = estimates
                            ? estimate.expected
                            : kernel_seconds(analysed_->demand(), member.gpu.card,
                                             {.parallelism = launch.parallelism(facts.trips)}),
      .may_fail = analysed_->may_fail() && may_fail_with(facts, call_.arguments),
      .timed = report_.recording() || (learns && estimate.record.samples < kSamplesWanted)};
  const StoredOutcome outcome = run_on_storages(request);
  report_.besides.to_device += outcome.traffic.to_device;
  if (outcome.stop != Stop::None) {
    if (outcome.stop != Stop::NoMemory) member.rest_after(outcome.stop);
    return fail("handed it back", outcome.reason);
  }
  report_.besides.to_host += outcome.traffic.to_host;
  if (!variables.empty()) loaded_.write_results(variables, call_.arguments);
  if (request.timed)
    estimator().learn(estimate, facts.trips, outcome.seconds, !member.warm.exchange(true));
  if (report_.recording()) {
    report_.predicted_seconds = estimate.expected;
    report_.note = launch.note();
    report_.advice = advice_on_visitors(facts, operands_, lodging);
  }
  report_.ran(member.info().name, {}, false);
  return true;
}

bool launch_on_arrays(Runtime& runtime, Loaded& loaded, cyoffload_call& call, Report& report,
                      std::optional<Pin>& pin) {
  const auto exports = lent_to(call);
  const auto is_exposed = [](void* lent) { return static_cast<Export*>(lent)->exposed(); };
  const bool any_lent = !std::ranges::all_of(exports, is_exposed);
  // A call that only asks has no arguments.
  if (!call.arguments || !(any_lent || runtime.storages.ever_pinned)) return false;
  const cpu::BlockedSignals signals(cpu::BlockedSignals::Interrupts);
  // A scope's mirrors are of memory that stays current on the host.
  if (any_lent) show(std::exchange(call.scope, nullptr), false);
  // The original loop may then do more than the IR tells.
  const auto expose_all = [&] {
    for (void* const lent : exports) static_cast<Export*>(lent)->expose();
    return false;
  };
  if (!loaded.obstacle().empty() || call.size > sizeof call) return expose_all();
  ArrayLaunch launch(runtime, loaded, call, report);
  pin = launch.operands().pin();
  if (launch.may_leave() || !any_lent) return expose_all();
  for (void* const lent : exports) static_cast<Export*>(lent)->untouch();
  try {
    if (launch.run_as_pinned_or_scheduled()) return true;
  } catch (const schedule::NoSuchDevice&) {
    // The ordinary launch knows what to do about that.
  }
  launch.hold_on_host();
  report.trouble.clear();  // An ordinary launch may yet run on the device.
  return false;
}

}  // namespace cyoffload::launch
