#pragma once

#include <chrono>
#include <thread>

namespace cyoffload::cpu {

using Clock = std::chrono::steady_clock;

// Long enough to bridge the Python code between two launches.
inline constexpr std::chrono::microseconds kSpinTime{500};

// Waits without sleeping, for a short while. Returns whether the condition came true.
template <typename Condition>
bool spin_until(Condition done) {
  const auto start = Clock::now();
  for (auto now = start; now - start < kSpinTime; now = Clock::now()) {
    for (int turn = 0; turn < 32; ++turn) {
      if (done()) return true;
#if defined(__x86_64__)
      __builtin_ia32_pause();
#endif
    }
    // The thread that we wait for may be waiting for this core.
    if (now - start > kSpinTime / 16) std::this_thread::yield();
  }
  return false;
}

}  // namespace cyoffload::cpu
