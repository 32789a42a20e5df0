#include "schedule/experience.hpp"

#include <algorithm>
#include <cmath>

#include "device/files.hpp"
#include "schedule/lock.hpp"

namespace cyoffload::schedule {
namespace {

// Further off, other costs dominate, and the ratio says little.
constexpr int kFurthestSize = 4;
constexpr int kNearbySizes = 2;

constexpr double kNewsFactor = 1.25, kWeightOfLatest = 0.25;

}  // namespace

Place device_place(const device::Info& info) {
  // The name keeps apart two like cards, of which one may be busy.
  return std::stoull(device::digest(info.name + info.identity), nullptr, 16);
}

int size_class(const Demand& demand) { return std::ilogb(std::clamp(demand.cycles, 1.0, 1e30)); }

// One slow launch is noise; two in three are news. Small changes are averaged, so that noise does
// not decide between places that are close.
void Experience::Timing::add(double ratio) {
  latest = {ratio, latest[0], latest[1]};
  best = std::min(best, ratio);
  worst = std::max(worst, ratio);
  const auto [a, b, c] = latest;
  const double median = std::clamp(c, std::min(a, b), std::max(a, b));
  if (samples < 2) {
    typical = samples == 0 ? a : std::min(a, b);
  } else if (samples == 2 || median > kNewsFactor * typical || kNewsFactor * median < typical) {
    typical = median;
  } else {
    typical += kWeightOfLatest * (median - typical);
  }
  samples = std::min(samples + 1, 3);
}

const Experience::Timing* Experience::find(Place place, int size) const {
  const auto entry = sizes_.find(size);
  if (entry == sizes_.end()) return nullptr;
  const auto timing = std::ranges::find(entry->second.timings, place, &Timing::place);
  return timing == entry->second.timings.end() ? nullptr : &*timing;
}

Forecast Experience::forecast(Place place, int size) const {
  const auto lock = lock_books();
  Forecast forecast;
  if (const auto entry = sizes_.find(size); entry != sizes_.end()) {
    forecast.waited = entry->second.clock;
    forecast.trial = entry->second.trial;
  }
  const Timing* timing = find(place, size);
  if (timing) {
    forecast.worst_ratio = timing->worst;
    forecast.samples = timing->samples;
    forecast.waited -= timing->tried_at;
    forecast.trials = timing->trials;
  }
  for (int distance = 1; !timing && distance <= kFurthestSize; ++distance) {
    timing = find(place, size + distance);
    if (!timing) timing = find(place, size - distance);
  }
  if (timing) {
    forecast.ratio = forecast.nearby_ratio = timing->typical;
    forecast.best_ratio = timing->best;
    forecast.informed = true;
    for (int near = size - kNearbySizes; near <= size + kNearbySizes; ++near) {
      if (const Timing* other = find(place, near))
        forecast.nearby_ratio = std::min(forecast.nearby_ratio, other->typical);
    }
  }
  return forecast;
}

double Experience::learn(Place place, int size, double ratio, double seconds) {
  if (!std::isfinite(ratio) || ratio <= 0) return 0;
  const auto lock = lock_books();
  SizeClass& entry = sizes_[size];
  auto timing = std::ranges::find(entry.timings, place, &Timing::place);
  if (timing == entry.timings.end()) {
    timing = entry.timings.insert(timing, {.place = place, .best = ratio});
  }
  ledger_.spent += seconds;
  entry.clock += seconds;
  entry.count_lap(*timing, seconds);
  // What was measured long ago must not outvote a fresh try that went well.
  const bool stale = entry.clock - timing->tried_at > 10 * seconds;
  if (stale && timing->samples > 0) timing->latest[0] = std::min(timing->latest[0], ratio);
  timing->tried_at = entry.clock;
  const bool settling = timing->samples == 1 || timing->samples == 2;
  timing->add(ratio);
  return settling ? timing->typical : 0;
}

void Experience::SizeClass::count_lap(Timing& timing, double seconds) {
  if (trial.place != timing.place) {
    timing.trials = 0;
    return;
  }
  timing.trials += ++trial.laps == 1;
  trial.seconds += trial.latest_seconds = seconds;
  if (trial.laps == Trial::kLaps || trial.seconds > Trial::kLongestSeconds) trial = {};
}

void Experience::spend(Place place, int size, double seconds) {
  const auto lock = lock_books();
  SizeClass& entry = sizes_[size];
  ledger_.spent += seconds;
  entry.clock += seconds;
  const auto timing = std::ranges::find(entry.timings, place, &Timing::place);
  if (timing != entry.timings.end()) timing->tried_at += seconds;
}

void Experience::begin_trial(Place place, int size) {
  const auto lock = lock_books();
  sizes_[size].trial = {.place = place};
}

Terms Experience::calibrated(Place place, const Terms& modelled) const {
  return machine_ ? machine_->corrected(place, modelled) : modelled;
}

void Experience::calibrate(Place place, const Terms& modelled, double seconds) {
  if (machine_) machine_->learn(place, region_, modelled, seconds);
}

Ledger Experience::ledger() const {
  const auto lock = lock_books();
  return ledger_;
}

void Experience::book(double Ledger::*entry, double amount) {
  const auto lock = lock_books();
  ledger_.*entry = std::max(ledger_.*entry + amount, 0.0);
}

}  // namespace cyoffload::schedule
