#include "launch/scope.hpp"

#include <fmt/format.h>

#include "analysis/failures.hpp"
#include "launch/fleet_gpus.hpp"
#include "launch/state.hpp"

namespace cyoffload::launch {
namespace {

// Either makes a log of some megabytes. The data then comes home, and a new log begins.
constexpr size_t kMostLogged = 1 << 17, kMostAnalysesLogged = 1 << 10;

// Arrays that keep outgrowing their mirrors cross less often if they travel with each launch.
constexpr int kMostMoves = 4;

// Whether a device can run all of it, with no look at the host's memory.
bool may_stay(const Analysed& analysed) {
  const analysis::Facts& facts = analysed.facts();
  return facts.finding.verdict == analysis::Verdict::Independent && !analysed.may_leave &&
         !analysed.cpu_plan().obstacle && facts.trips > 0 && analysed.device_end() == facts.trips;
}

}  // namespace

Scope::Scope(Runtime& runtime, cyoffload_scope& module, Member* pinned, Loaded& leader)
    : runtime_(runtime), module_(module), member_(pinned) {
  if (!pinned) rounds_.emplace(runtime, leader);
  module_.watched = 1;
}

bool Scope::run(const Loaded& loaded, const std::shared_ptr<Analysed>& analysed,
                cyoffload_call& call, Report& report) {
  if (log_.size() == kMostLogged || in_log_.size() == kMostAnalysesLogged) come_home();
  if (!module_.watched) return false;
  Member* const member = rounds_ ? rounds_->place(loaded, analysed, call) : member_;
  if (may_stay(*analysed)) {
    const DeviceLaunch* launch = member ? kernel_for(*analysed, *member) : nullptr;
    if (launch && admit(*launch, *member, call) && queue(*launch, loaded, analysed, call, report))
      return true;
    if (member) show();
  } else {
    show();
  }
  if (rounds_ && rounds_->irregular()) give_up();
  return false;
}

void Scope::show() noexcept {
  come_home();
  if (rounds_) rounds_->interrupt();
}

void Scope::end() noexcept {
  come_home();
  if (rounds_) rounds_->end();
}

// Only a pin waits for a kernel to be built.
const DeviceLaunch* Scope::kernel_for(Analysed& analysed, Member& member) const {
  if (rounds_ && !analysed.ready_on(member.runner, Lodging::Resident)) return nullptr;
  DeviceLaunch& launch = analysed.on(member.runner, Lodging::Resident);
  const bool whole = launch.obstacle().empty() &&
                     longest_piece(analysed.demand(), member, launch) >= analysed.facts().trips;
  return whole && launch.build().stop == Stop::None ? &launch : nullptr;
}

bool Scope::admit(const DeviceLaunch& launch, Member& member, const cyoffload_call& call) {
  std::vector<Stretch> stretches;
  if (residence_) {
    if (residence_->admit(launch, call.arguments)) return true;
    stretches = residence_->stretches();
    come_home();
    ++moves_;
  }
  if (module_.watched && moves_ <= kMostMoves) {
    member_ = &member;
    team_ = call.team;
    may_spoil_ = call.size > offsetof(cyoffload_call, lent) && module_.raises;
    residence_.emplace(member.runner, memory::Team{&runtime_.pool, call.threads, call.team},
                       std::move(stretches));
    if (residence_->admit(launch, call.arguments)) return true;
  }
  forget();
  give_up();
  return false;
}

// Nothing may throw once the kernel is queued, as the original loop would then repeat it.
bool Scope::queue(const DeviceLaunch& launch, const Loaded& loaded,
                  const std::shared_ptr<Analysed>& analysed, cyoffload_call& call, Report& report) {
  const Clock::time_point start = Clock::now();
  const analysis::Facts& facts = analysed->facts();
  std::vector<ir::Value> variables = starting_variables(*facts.region, call.arguments);
  if (report.recording()) {
    report.predicted_seconds =
        kernel_seconds(analysed->demand(), member_->gpu.card, fit_of(launch, facts.trips));
  }
  schedule::Record record = report.describe(member_->info().name, launch.note());
  in_log_.insert(analysed);
  log_.push_back(
      {analysed.get(), {call.arguments, call.arguments + facts.slots.count}, call.threads});

  const DeviceOutcome outcome =
      residence_->run(launch, call.arguments, variables,
                      analysed->may_fail() && may_fail_with(facts, call.arguments));
  if (outcome.stop != Stop::None) {
    log_.pop_back();
    recover(outcome);
    return false;
  }
  loaded.write_results(variables, call.arguments);
  publish();
  record.seconds = seconds_since(start);
  record.bytes_to_device = outcome.traffic.to_device;
  record_ = std::move(record);
  return true;
}

void Scope::come_home() {
  if (log_.empty()) return forget();
  const Clock::time_point start = Clock::now();
  const DeviceOutcome outcome = residence_->write_back(may_spoil_);
  if (outcome.stop != Stop::None) return recover(outcome);
  forget();
  record_->seconds += seconds_since(start);
  record_->bytes_to_host = outcome.traffic.to_host;
  publish();
}

// The logged launches have been reported as done, so to go on without them would be a wrong answer.
void Scope::recover(const DeviceOutcome& failure) noexcept {
  const Clock::time_point start = Clock::now();
  if (residence_->spoiled()) {
    loss_ = fmt::format(
        "{} failed while the loop's arrays were coming back, and they are now "
        "partly overwritten: {}",
        member_->info().name, failure.reason);
    log_.clear();
    record_.reset();
  }
  residence_.reset();
  for (Logged& logged : log_) {
    const cyoffload_call call{
        .threads = logged.threads, .arguments = logged.arguments.data(), .team = team_};
    Execution(runtime_.pool, *logged.analysed, call).run_on_cpu(logged.analysed->facts().trips, {});
  }
  if (record_) {
    record_->seconds += seconds_since(start);
    record_->reason = fmt::format("the CPU ran the last {} launches again, as on {}: {}",
                                  log_.size(), member_->info().name, failure.reason);
    // The loop's own error is no fault of the device's.
    if (!rounds_ && failure.stop != Stop::Status) runtime_.watch.report_miss(*record_);
  }
  // Launches that bring their data in pieces may still fit.
  if (failure.stop != Stop::NoMemory) member_->rest_after(failure.stop);
  publish();
  forget();
  give_up();
}

void Scope::forget() {
  residence_.reset();
  log_.clear();
  in_log_.clear();
}

void Scope::publish() noexcept {
  try {
    if (record_ && runtime_.watch.recording()) runtime_.watch.record(*record_);
  } catch (const std::bad_alloc&) {
    // The launch has run, and only its record is lost.
  }
  record_.reset();
}

// From here on, launches run as they would outside a scope.
void Scope::give_up() { module_.watched = 0; }

}  // namespace cyoffload::launch
