#include "launch/routine.hpp"

#include <algorithm>

#include "cpu/signals.hpp"
#include "launch/cover.hpp"
#include "launch/execution.hpp"
#include "launch/loaded.hpp"
#include "launch/state.hpp"
#include "schedule/ways.hpp"

namespace cyoffload::launch {
namespace {

// Scheduling a launch takes a few thousandths of this.
constexpr double kRoutineSeconds = 1e-3;
constexpr int kMostLaunches = 1024;

// A launch whose data asks for this much more time than expected ends the routine.
constexpr double kSurpriseFactor = 4, kSurpriseSeconds = 2e-5;

}  // namespace

// Nobody waits for a slot. A thread that jumped out of a launch takes its own back.
class Routines::Hold {
 public:
  explicit Hold(std::atomic<pthread_t>& holder) : holder_(holder) {
    pthread_t before{};
    const pthread_t self = pthread_self();
    held_ =
        holder.compare_exchange_strong(before, self, std::memory_order_acquire) || before == self;
  }
  Hold(const Hold&) = delete;
  Hold& operator=(const Hold&) = delete;
  ~Hold() {
    if (held_) holder_.store({}, std::memory_order_release);
  }

  explicit operator bool() const { return held_; }

 private:
  std::atomic<pthread_t>& holder_;
  bool held_;
};

Routines::Slot& Routines::slot_for(const Loaded& loaded, const cyoffload_call& call) {
  constexpr uint64_t kGoldenRatio = 0x9e3779b97f4a7c15;
  const uint64_t key = call.arguments[loaded.trips_slot()].i + pthread_self();
  return slots_[(key * kGoldenRatio >> 56) * slots_.size() >> 8];
}

std::optional<int32_t> Routines::follow(cpu::Pool& pool, const Loaded& loaded,
                                        schedule::Pin::Kind pin, cyoffload_call& call,
                                        bool after_scope) {
  if (const auto outcome = follow_own(pool, loaded, pin, call, after_scope)) return outcome;
  const bool has_team = call.team && call.threads != 1 && !cpu::Pool::forked();
  if (pin == schedule::Pin::Kind::Auto && has_team && covered(loaded, call)) return CYOFFLOAD_STOCK;
  return std::nullopt;
}

bool Routines::covered(const Loaded& loaded, const cyoffload_call& call) {
  AnyLength& any = any_length_;
  const Hold hold(any.holder);
  const int64_t trips = call.arguments[loaded.trips_slot()].i;
  if (!hold || any.left == 0 || trips < any.shortest || trips > any.longest) return false;
  --any.left;
  return any.cover->holds(call.arguments);
}

bool Routines::keep_for_any_length(const Loaded& loaded, const Analysed& analysed,
                                   const cyoffload_call& call) {
  AnyLength& any = any_length_;
  const Hold hold(any.holder);
  if (!hold || any.impossible) return false;
  const int64_t trips = analysed.facts().trips;
  // A cover that other arguments have left behind costs a second analysis, so it must run out
  // first.
  const bool holds = any.cover && any.cover->holds(call.arguments);
  if (!holds && any.left > 0) return false;
  if (!holds) any.cover = Cover::around(loaded, analysed.facts(), call.arguments);
  any.impossible = !any.cover;
  if (any.impossible) return false;
  if (any.left == 0) {
    any.left = kMostLaunches;
    any.shortest = any.longest = trips;
  }
  any.shortest = std::min(any.shortest, trips / 2);
  any.longest = std::max(any.longest, trips * 2);
  return true;
}

std::optional<int32_t> Routines::follow_own(cpu::Pool& pool, const Loaded& loaded,
                                            schedule::Pin::Kind pin, cyoffload_call& call,
                                            bool after_scope) {
  Slot& slot = slot_for(loaded, call);
  const Hold hold(slot.holder);
  if (!hold || slot.left == 0) return std::nullopt;
  const Routine& routine = *slot.routine;
  if (routine.pin != pin || routine.after_scope != after_scope || routine.threads != call.threads ||
      !analysis::still_hold(routine.analysed->facts(), call.arguments)) {
    return std::nullopt;
  }
  if (routine.estimator && routine.way == CYOFFLOAD_STOCK && pool.making_room())
    return std::nullopt;
  --slot.left;
  if (routine.way == CYOFFLOAD_STOCK && cpu::Pool::forked()) return CYOFFLOAD_SERIAL;
  if (routine.way != CYOFFLOAD_DONE) return routine.way;
  if (!routine.analysed->demand().depends_on_data) return run(slot, pool, loaded, call);

  const Clock::time_point start = Clock::now();
  const int32_t outcome = run(slot, pool, loaded, call);
  const double seconds = seconds_since(start);
  if (seconds > kSurpriseFactor * routine.estimate.expected + kSurpriseSeconds) {
    const cpu::BlockedSignals blocked(cpu::BlockedSignals::Interrupts);
    routine.estimator->learn(routine.estimate, routine.analysed->facts().trips, seconds);
    slot.launches -= std::exchange(slot.left, 0);
  }
  return outcome;
}

int32_t Routines::run(Slot& slot, cpu::Pool& pool, const Loaded& loaded, cyoffload_call& call) {
  const Analysed& analysed = *slot.routine->analysed;
  const analysis::Facts& facts = analysed.facts();
  const CpuJob job = job_for(analysed, call, 0, facts.trips, slot.routine->estimate);
  std::optional<cpu::BlockedSignals> blocked;
  if (job.threads != 1 || allocates(analysed.cpu_plan())) {
    blocked.emplace(cpu::BlockedSignals::BetweenSteps);
  }
  if (!slot.variables.empty()) start_variables(*facts.region, call.arguments, slot.variables);
  call.error = run_on_cpu(pool, facts, analysed.cpu_plan(), job, slot.variables).error;
  loaded.write_results(slot.variables, call.arguments);
  return call.error ? CYOFFLOAD_FAILED : CYOFFLOAD_DONE;
}

void Routines::keep(const Loaded& loaded, const cyoffload_call& call, Routine routine) {
  Slot& slot = slot_for(loaded, call);
  const Hold hold(slot.holder);
  if (!hold) return;
  if (!slot.routine) {
    if (loaded.has_results()) slot.variables.resize(routine.analysed->facts().values.size());
    slot.routine = std::make_unique<Routine>();
  } else if (const Routine& old = *slot.routine; old.estimator && slot.left < slot.launches) {
    old.estimator->count(old.estimate, slot.launches - slot.left);
  }
  const double launches = routine.estimator ? kRoutineSeconds / routine.estimate.expected : 1e9;
  slot.left = slot.launches = static_cast<int>(std::min<double>(launches, kMostLaunches));
  *slot.routine = std::move(routine);
}

}  // namespace cyoffload::launch
