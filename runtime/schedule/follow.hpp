// Chooses whether a launch goes to the device that its Arrays live on. It reads no clock.
#pragma once

#include "schedule/cost.hpp"

namespace cyoffload::schedule {

// Launches in a row on the same Arrays.
struct Streak {
  double launches = 1;  // Still to come, this one included.
  double newer_on_host = 0, newer_on_device = 0;
  double looks = 0, bytes_seen = 0;  // By the host, between two launches.

  // What those looks add to each launch, while the data is on that card.
  double seconds_for_looks(const Card& card, int threads) const;
};

// With all its stored arrays in place. `visitors` are the others.
double stored_seconds(const Demand& demand, const Card& card, const Fit& visitors);

// The seconds are those of one launch on each side.
bool follows_data(const Streak& streak, const Card& card, int threads, double cpu_seconds,
                  double device_seconds);

}  // namespace cyoffload::schedule
