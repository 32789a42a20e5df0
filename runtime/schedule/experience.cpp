#include "schedule/experience.hpp"

#include <algorithm>
#include <cmath>

#include "device/files.hpp"
#include "schedule/lock.hpp"

namespace cyoffload::schedule {
namespace {

// Further off, other costs dominate, and the ratio says little.
constexpr int kFurthestSize = 4;

}  // namespace

Place device_place(const device::Info& info) {
  // The name keeps apart two like cards, of which one may be busy.
  return std::stoull(device::digest(info.name + info.identity), nullptr, 16);
}

int size_class(const Demand& demand) { return std::ilogb(std::clamp(demand.cycles, 1.0, 1e30)); }

// One slow launch is noise; two in three are news.
double Experience::Timing::typical() const {
  const auto [a, b, c] = latest;
  if (samples < 3) return samples == 1 ? a : std::min(a, b);
  return std::clamp(c, std::min(a, b), std::max(a, b));
}

const Experience::Timing* Experience::find(Place place, int size) const {
  const auto entry = sizes_.find(size);
  if (entry == sizes_.end()) return nullptr;
  const auto timing = std::ranges::find(entry->second.timings, place, &Timing::place);
  return timing == entry->second.timings.end() ? nullptr : &*timing;
}

Forecast Experience::forecast(Place place, int size) const {
  const auto lock = lock_books();
  const auto entry = sizes_.find(size);
  const double clock = entry == sizes_.end() ? 0 : entry->second.clock;
  if (const Timing* timing = find(place, size)) {
    return {timing->typical(), timing->best, timing->samples, true, clock - timing->tried_at};
  }
  for (int distance = 1; distance <= kFurthestSize; ++distance) {
    for (const int near : {size + distance, size - distance}) {
      if (const Timing* timing = find(place, near)) {
        return {timing->typical(), timing->best, 0, true, clock};
      }
    }
  }
  return {.waited = clock};
}

void Experience::learn(Place place, int size, double ratio, double seconds) {
  if (!std::isfinite(ratio) || ratio <= 0) return;
  const auto lock = lock_books();
  SizeClass& entry = sizes_[size];
  auto timing = std::ranges::find(entry.timings, place, &Timing::place);
  if (timing == entry.timings.end()) {
    timing = entry.timings.insert(timing, {.place = place, .best = ratio});
  }
  ledger_.spent += seconds;
  entry.clock += seconds;
  // What was measured long ago must not outvote a fresh try that went well.
  const bool stale = entry.clock - timing->tried_at > 10 * seconds;
  if (stale && timing->samples > 0) timing->latest[0] = std::min(timing->latest[0], ratio);
  timing->latest = {ratio, timing->latest[0], timing->latest[1]};
  timing->best = std::min(timing->best, ratio);
  timing->samples = std::min(timing->samples + 1, 3);
  timing->tried_at = entry.clock;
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
