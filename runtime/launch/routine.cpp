#include "launch/routine.hpp"

#include <algorithm>

#include "cpu/signals.hpp"
#include "launch/execution.hpp"
#include "launch/loaded.hpp"
#include "launch/state.hpp"
#include "schedule/ways.hpp"

namespace cyoffload::launch {
namespace {

// Scheduling a launch takes about half a percent of this.
constexpr double kRoutineSeconds = 3e-4;
constexpr double kMostLaunches = 512;

// A launch whose data asks for this much more time than expected ends the routine.
constexpr double kSurpriseFactor = 4, kSurpriseSeconds = 2e-5;

}  // namespace

// Nobody waits for a slot. A thread that jumped out of a launch takes its own back.
class Routines::Hold {
 public:
  explicit Hold(Slot& slot) : slot_(slot) {
    pthread_t holder{};
    const pthread_t self = pthread_self();
    held_ = slot.holder.compare_exchange_strong(holder, self, std::memory_order_acquire) ||
            holder == self;
  }
  Hold(const Hold&) = delete;
  Hold& operator=(const Hold&) = delete;
  ~Hold() {
    if (held_) slot_.holder.store({}, std::memory_order_release);
  }

  explicit operator bool() const { return held_; }

 private:
  Slot& slot_;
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
  Slot& slot = slot_for(loaded, call);
  const Hold hold(slot);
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
  const Hold hold(slot);
  if (!hold) return;
  if (!slot.routine) {
    if (loaded.has_results()) slot.variables.resize(routine.analysed->facts().values.size());
    slot.routine = std::make_unique<Routine>();
  } else if (const Routine& old = *slot.routine; old.estimator && slot.left < slot.launches) {
    old.estimator->count(old.estimate, slot.launches - slot.left);
  }
  const double launches = routine.estimator ? kRoutineSeconds / routine.estimate.expected : 1e9;
  slot.left = slot.launches = static_cast<int>(std::min(launches, kMostLaunches));
  *slot.routine = std::move(routine);
}

}  // namespace cyoffload::launch
