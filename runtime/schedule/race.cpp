#include "schedule/race.hpp"

#include <algorithm>
#include <cmath>

#include "schedule/lock.hpp"

namespace cyoffload::schedule {
namespace {

// A few calls are not worth a race, and run cold. It is repeated, as sizes may begin to vary.
constexpr unsigned kFirstLap = 16, kLaunchesPerRace = 8192;

// Spent on the way into the runtime, before a lap's clock starts.
constexpr double kEntrySeconds = 6e-8;

// One lap that the original loop loses by this much ends the race.
constexpr double kClearLead = 5e-6;

// The verdict is for good, so it is only given where a wrong one costs little.
constexpr double kLongestSerial = 6e-5, kLongestAgainstThreads = 4e-6;

template <size_t kCount>
double median(std::array<double, kCount> values) {
  std::ranges::sort(values);
  return values[kCount / 2];
}

}  // namespace

std::optional<Race::Lap> Race::next(double cycles) {
  const int size = std::ilogb(cycles);
  if (size < 0 || size >= kSizes) return std::nullopt;
  const unsigned launch = sizes_[size].launches.fetch_add(1, std::memory_order_relaxed);
  const unsigned number = (launch - kFirstLap) % kLaunchesPerRace;
  return number < 2 * kLaps ? std::optional(Lap{cycles, static_cast<int>(number)}) : std::nullopt;
}

double Race::finish(const Lap& lap, double seconds, bool threads) {
  const auto lock = lock_books();
  Size& size = sizes_[std::ilogb(lap.cycles)];
  size.paces[lap.is_serial()][lap.number % kLaps] =
      (seconds + (lap.is_serial() ? 0 : kEntrySeconds)) / lap.cycles;
  if (!lap.is_serial()) return 0;
  const double ours = median(size.paces[0]);
  if (seconds > ours * lap.cycles + kClearLead) {
    size.launches = kFirstLap + 2 * kLaps;
    size.lost = false;
    return 0;
  }
  if (lap.number + 1 < 2 * kLaps) return 0;

  const double serial = median(size.paces[1]);
  const bool lost =
      ours > serial && serial * lap.cycles < (threads ? kLongestAgainstThreads : kLongestSerial);
  if (lost && size.lost) return std::ldexp(2, std::ilogb(lap.cycles));
  size.lost = lost;
  if (lost) size.launches = 0;
  return 0;
}

}  // namespace cyoffload::schedule
