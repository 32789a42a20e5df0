#include "launch/trials.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "launch/background.hpp"
#include "schedule/history.hpp"

namespace cyoffload::launch {
namespace {

constexpr double kShortestWorthTuning = 10e-6;  // Launching costs as much.
constexpr double kLongestUnderWatchdog = 0.01;  // A rival can be a hundred times slower.
constexpr double kRecallShare = 0.01;           // Of the patience: a winner's code is in the cache.
constexpr int64_t kFewestLaunches = 100;        // So that a slow rival's run is hardly noticed.
constexpr int kRuns = 3;
constexpr double kHopeless = 1.5, kClearWin = 0.95;

}  // namespace

device::Source source_of(const compile::Kernel& kernel) {
  return {.text = kernel.source, .contract = kernel.contract};
}

Trials::Trials(const TrialSettings& settings, Programs& programs, const device::Info& device,
               Entrant favourite, Maker make, int64_t trips)
    : settings_(settings),
      programs_(programs),
      device_(device),
      make_(std::move(make)),
      trips_(trips) {
  entrants_.push_back(std::move(favourite));
}

void Trials::launch(device::Queue& queue, const Binder& arguments_for) {
  const std::lock_guard lock(mutex_);
  ++launches_;
  if (phase_ != Phase::Settled) advance();
  Entrant* timed = next_to_time();
  const Entrant& entrant = timed ? *timed : entrants_[0];
  const compile::Shape shape = entrant.kernel.shape(0, trips_);
  if (timed) {
    timed->timing = queue.launch_timed(*entrant.program, shape, arguments_for(entrant.kernel));
  } else {
    queue.launch(*entrant.program, shape, arguments_for(entrant.kernel));
  }
}

void Trials::advance() {
  for (Entrant& entrant : entrants_) {
    const auto seconds = entrant.timing ? entrant.timing->seconds() : std::nullopt;
    if (!seconds) continue;
    entrant.seconds = entrant.runs++ == 0 ? *seconds : std::min(entrant.seconds, *seconds);
    entrant.timing = nullptr;
  }
  const double each = entrants_[0].seconds;
  const double spent = each * static_cast<double>(launches_);
  if (phase_ == Phase::Timing && entrants_[0].runs == kRuns) {
    const bool unfit =
        each < kShortestWorthTuning || (device_.has_watchdog && each > kLongestUnderWatchdog);
    phase_ = unfit ? Phase::Settled : Phase::Recalling;
  }
  if (phase_ == Phase::Recalling && spent >= kRecallShare * settings_.patience) recall();
  if (phase_ == Phase::Waiting && spent >= settings_.patience && launches_ >= kFewestLaunches)
    enter(std::vector(entrants_[0].kernel.rivals));
  if (phase_ == Phase::Building) build();
  const auto is_running = [](const Entrant& entrant) { return entrant.timing != nullptr; };
  if (phase_ == Phase::Racing && !next_to_time() && std::ranges::none_of(entrants_, is_running))
    settle();
}

void Trials::recall() {
  const std::string winner = schedule::load_winner(settings_.cache, key());
  const compile::Kernel& favourite = entrants_[0].kernel;
  const auto rival = std::ranges::find(favourite.rivals, winner, &compile::Mapping::name);
  recalled_ = rival != favourite.rivals.end();
  phase_ = winner == favourite.mapping.name() ? Phase::Settled : Phase::Waiting;
  if (recalled_) enter({*rival});
}

void Trials::enter(const std::vector<compile::Mapping>& mappings) {
  for (const compile::Mapping mapping : mappings) {
    compile::Kernel kernel = make_(mapping);
    // The launch has no status word for a kernel that cannot fail.
    if (kernel.obstacle.empty() && kernel.mapping == mapping &&
        (!kernel.has_status() || entrants_[0].kernel.has_status())) {
      entrants_.push_back({std::move(kernel)});
    }
  }
  phase_ = Phase::Building;
}

void Trials::build() {
  if (!*built_) {
    if (settings_.background->working()) return;
    std::vector<device::Source> sources;
    for (const Entrant& entrant : entrants_) sources.push_back(source_of(entrant.kernel));
    settings_.background->offer([sources, &programs = programs_, built = built_] {
      for (const device::Source& source : sources) {
        try {
          programs.get(source);
        } catch (const device::Error&) {
          // That rival stays out.
        }
      }
      *built = true;
    });
    return;
  }
  for (Entrant& entrant : entrants_) {
    if (!entrant.program) entrant.program = programs_.find(source_of(entrant.kernel));
  }
  std::erase_if(entrants_, [](const Entrant& entrant) {
    return !entrant.program || entrant.program->max_group_size() < entrant.kernel.group_size();
  });
  entrants_[0].runs = 0;  // The card's clock may have risen since.
  phase_ = Phase::Racing;
  if (recalled_) settle();
}

Trials::Entrant* Trials::next_to_time() {
  if (phase_ != Phase::Timing && phase_ != Phase::Racing) return nullptr;
  const auto next = std::ranges::find_if(entrants_, [&](const Entrant& entrant) {
    const bool hopeless = entrant.runs > 0 && entrant.seconds > kHopeless * entrants_[0].seconds;
    return !entrant.timing && entrant.runs < kRuns && !hopeless;
  });
  return next == entrants_.end() ? nullptr : &*next;
}

// The others are kept, as their runs may still be queued.
void Trials::settle() {
  Entrant& fastest = *std::ranges::min_element(entrants_, {}, &Entrant::seconds);
  Entrant& winner = fastest.seconds < kClearWin * entrants_[0].seconds ? fastest : entrants_[0];
  if (!recalled_) schedule::save_winner(settings_.cache, key(), winner.kernel.mapping.name());
  std::iter_swap(&winner, entrants_.data());
  phase_ = Phase::Settled;
}

std::string Trials::key() const {
  const compile::Kernel& favourite = entrants_[0].kernel;
  const auto groups = static_cast<uint64_t>(favourite.shape(0, trips_).group_count());
  return fmt::format("{} {} {}", device_.identity, std::bit_width(groups), favourite.source);
}

}  // namespace cyoffload::launch
