#pragma once

#include <time.h>

#include <cstdint>

namespace cyoffload::cpu {

// It ticks only every few milliseconds, and is read in a few nanoseconds.
inline int64_t coarse_nanoseconds() {
  timespec now;
  clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
  return now.tv_sec * 1'000'000'000 + now.tv_nsec;
}

}  // namespace cyoffload::cpu
