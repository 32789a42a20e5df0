// Chooses where an unpinned launch runs. It knows no real device and reads no clock.
#pragma once

#include <optional>

#include "schedule/estimate.hpp"
#include "schedule/gpus.hpp"
#include "schedule/ways.hpp"

namespace cyoffload::schedule {

// No GPU returns much sooner.
inline constexpr double kShortestForGpu = 3e-5;

// Where the next iterations run.
struct Step {
  enum class Where { Stock, Cpu, Gpu };  // Stock takes a whole launch, and Gpu all that is left.
  Where where = Where::Cpu;
  int gpu = -1;
  int64_t end = 0;
  Estimate estimate;  // Of the whole launch there.
};

// Call `next`, run the step, and go on until nothing is left; then call `finish`. Report steps on
// the CPU to `ran_on_cpu`, and teach the estimator what any other took.
class Plan {
 public:
  // `may_try_ways`: the host may take a slower way only to measure it.
  Plan(const Estimator& estimator, Gpus& gpus, bool may_try_ways);

  const Ways& ways() const { return ways_; }
  // Whether the latest step found no GPU that has anything to offer.
  bool stays_on_host() const { return stays_on_host_; }

  Step next();
  void ran_on_cpu(int64_t end, double seconds);
  void finish();

 private:
  // What the GPUs could do for the iterations that are left.
  struct Prospects {
    std::optional<Step> now;      // A ready GPU that should have them.
    std::optional<int> to_start;  // One that is not ready, and now worth what that costs.
    double saving = 0;            // By the best that is not ready, over a whole launch.
    bool host_on_trial = false;
  };

  Prospects consult_gpus();
  Prospects before_listing();
  Prospects compare(Gpus& gpus, std::span<const Gpu> listed) const;
  std::optional<Standing> standing(Gpus& gpus, int index, const Gpu& gpu) const;
  bool repays(double saving, double cost) const;
  double patience(double saving) const;
  double host_seconds() const;
  int64_t end_of_part(const Prospects& prospects) const;
  int64_t smallest_part() const;
  bool can_split() const;

  Estimator estimator_;
  Gpus* gpus_;
  bool may_try_ways_;
  Ways ways_;
  Estimate cpu_;  // `expected` follows the pace of the latest part.
  int64_t done_ = 0;
  double cpu_seconds_ = 0;
  double saving_ = 0;
  bool gpus_in_play_ = false, as_stock_ = false, stays_on_host_ = false;
};

}  // namespace cyoffload::schedule
