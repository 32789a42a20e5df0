// Finds out whether short launches gain from entering the runtime at all, by timing some of them
// against the original loop on one thread.
#pragma once

#include <array>
#include <atomic>
#include <optional>

namespace cyoffload::schedule {

// Any thread may call any function.
class Race {
 public:
  // A launch that is to be timed.
  struct Lap {
    double cycles;
    int number;

    bool is_serial() const { return number >= kLaps; }
  };

  std::optional<Lap> next(double cycles);

  // Once launches of this size have lost twice running, returns the cycles below which the original
  // loop should run; until then, 0. `threads`: stock Cython would use several.
  double finish(const Lap& lap, double seconds, bool threads);

 private:
  static constexpr int kLaps = 7;  // For each side.
  static constexpr int kSizes =
      20;  // Doublings of cycles. Larger launches do not feel the runtime.

  struct Size {
    std::atomic<unsigned> launches = 0;
    std::array<std::array<double, kLaps>, 2> paces{};  // Seconds for a cycle: ours, then serial.
    bool lost = false;
  };
  std::array<Size, kSizes> sizes_;
};

}  // namespace cyoffload::schedule
