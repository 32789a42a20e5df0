#include "launch/rounds.hpp"

#include <algorithm>
#include <utility>

#include "analysis/access.hpp"
#include "launch/dispatch.hpp"
#include "launch/fleet_gpus.hpp"

namespace cyoffload::launch {
namespace {

using namespace std::chrono_literals;

// Less than this, in one launch and in all, leaves a GPU nothing to gain.
constexpr double kLeastLaunchSeconds = 2e-5, kLeastScopeSeconds = 1e-3;

constexpr size_t kMostLaunchesInRound = 64;
constexpr int kMostSurprises = 4;
constexpr auto kBetweenDecisions = 1ms;

double bytes_of(const std::vector<Stretch>& stretches) {
  double total = 0;
  for (const Stretch& stretch : stretches) total += static_cast<double>(stretch.bytes());
  return total;
}

schedule::Demand together(const Round& round, int threads) {
  schedule::Demand total{.threads = threads};
  for (const auto& analysed : round.launches) {
    const schedule::Demand& demand = analysed->demand();
    total.trips = std::max(total.trips, demand.trips);
    total.cycles += demand.cycles;
    total.bytes += demand.bytes;
    total.depends_on_data |= demand.depends_on_data;
    total.uses_doubles |= demand.uses_doubles;
  }
  return total;
}

}  // namespace

bool may_lead(Runtime& runtime, const Analysed& analysed, const cyoffload_call& call) {
  const double seconds = schedule::stock_seconds(analysed.demand());
  if (seconds < kLeastLaunchSeconds) return false;
  if (call.repeats > 0 && call.repeats * seconds < kLeastScopeSeconds) return false;
  const Fleet::Candidates* known = runtime.fleet.candidates_if_known();
  return !known || !known->gpus.empty();
}

Member* Rounds::place(const Loaded& loaded, const std::shared_ptr<Analysed>& analysed,
                      const cyoffload_call& call) {
  if (&loaded == &leader_) {
    if (!staying_) {
      if (begun_ > 0) close_round();
      const bool familiar = known_.seconds[1] > 0 && known_.launches.front() == analysed;
      if (familiar && Clock::now() >= next_decision_) decide(call);
      if (!staying_) start_ = Clock::now();
    }
    ++begun_;
    ++in_a_row_;
    if (staying_) ++staying_->stay.rounds;
  }
  if (!staying_) note(analysed, call);
  return staying_ ? staying_->member : nullptr;
}

void Rounds::interrupt() {
  end_stay();
  start_.reset();
  interrupted_ = true;
}

void Rounds::end() {
  // Any other round may have been cut short.
  if (begun_ == 1 && start_) close_round();
  end_stay();
  leader_.keep_round(std::make_shared<const Round>(std::move(known_)));
}

bool Rounds::irregular() const {
  return surprises_ > kMostSurprises || launches_.size() > kMostLaunchesInRound;
}

void Rounds::end_stay() {
  if (in_a_row_ > 0) known_.in_a_row = std::exchange(in_a_row_, 0);
  if (!staying_) return;
  const auto& [member, stay, estimator, parallelism, start] = *staying_;
  learn_stay(stay, estimator, member->gpu, parallelism, seconds_since(start),
             !member->warm.exchange(true));
  staying_.reset();
}

void Rounds::close_round() {
  ++surprises_;
  if (start_) {
    if (launches_ == known_.launches) {
      surprises_ = 0;
    } else {
      known_ = {.launches = launches_, .in_a_row = known_.in_a_row};
    }
    known_.bytes = bytes_of(touched_);
    known_.bytes_written = bytes_of(written_);
    known_.seconds = {seconds_since(*start_), known_.seconds[0]};
  }
  if (saving_ > 0) leader_.experience().book(&schedule::Ledger::missed, saving_);
  start_.reset();
  launches_.clear();
  // Arrays that swap are written in turn, so those of earlier rounds count too.
  if (surprises_ > 1 || touched_.size() > kMostLaunchesInRound) touched_ = written_ = {};
}

void Rounds::note(const std::shared_ptr<Analysed>& analysed, const cyoffload_call& call) {
  launches_.push_back(analysed);
  const analysis::Facts& facts = analysed->facts();
  for (ir::ArrayId id = 0; id < std::ssize(facts.arrays); ++id) {
    const ir::Array& array = facts.region->arrays[id];
    const auto& touched = facts.arrays[id].touched;
    if (!array.on_host() || !touched || touched->empty()) continue;
    const analysis::Range bytes =
        array.storage == ir::Storage::View ? span_of(facts, id) : *touched;
    const auto data = reinterpret_cast<uintptr_t>(call.arguments[facts.slots.of_array[id]].p);
    const Stretch stretch{static_cast<uintptr_t>(data + bytes.low),
                          static_cast<uintptr_t>(data + bytes.high + 1)};
    join(touched_, stretch);
    if (facts.arrays[id].written) join(written_, stretch);
  }
}

// Where the module cannot tell, as many as last time, or as many again as so far.
double Rounds::rounds_left(const cyoffload_call& call) const {
  if (call.repeats > begun_ && !interrupted_) return call.repeats - begun_;
  return std::max({known_.in_a_row - in_a_row_, in_a_row_, 1.0});
}

void Rounds::decide(const cyoffload_call& call) {
  const schedule::Demand first = demand_of(*known_.launches.front(), call, runtime_.pool);
  const schedule::Estimator estimator(leader_.experience(), first);
  schedule::Stay stay{.round = together(known_, first.threads),
                      .launches = static_cast<int>(known_.launches.size()),
                      .rounds = rounds_left(call),
                      .apart_seconds = std::ranges::min(known_.seconds),
                      .bytes = known_.bytes,
                      .bytes_written = known_.bytes_written};
  FleetGpus gpus(runtime_.fleet, runtime_.background, known_.launches, Lodging::Resident);
  const schedule::Choice choice = choose_stay(stay, estimator, gpus);
  saving_ = choice.saving / stay.rounds;
  next_decision_ = Clock::now() + kBetweenDecisions;
  if (choice.gpu < 0) return;
  stay.rounds = 0;
  staying_ = {&gpus.member(choice.gpu), stay, estimator, choice.parallelism, Clock::now()};
}

}  // namespace cyoffload::launch
