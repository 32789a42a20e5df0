// A short launch cannot afford to be scheduled each time. Once its way has settled, those with the
// same facts follow a *routine*: no estimate, no lock to wait for, and mostly no allocation.
#pragma once

#include <pthread.h>

#include <array>
#include <atomic>
#include <memory>
#include <optional>
#include <vector>

#include "cpu/pool.hpp"
#include "launch/analysed.hpp"
#include "schedule/estimate.hpp"
#include "schedule/pin.hpp"

namespace cyoffload::launch {

class Cover;
class Loaded;

struct Routine {
  std::shared_ptr<Analysed> analysed;
  schedule::Pin::Kind pin = schedule::Pin::Kind::Auto;
  int32_t threads = 0;                           // The call's.
  int32_t way = CYOFFLOAD_DONE;                  // Our code, or else how the original loop runs.
  std::optional<schedule::Estimator> estimator;  // Nothing if there is no other way.
  schedule::Estimate estimate;
  bool after_scope = false;  // A scope must first be offered the launch.
};

// One region's. Any thread may call any function.
class Routines {
 public:
  // Returns what the module must do, or nothing if no routine suits the call and nothing ran.
  std::optional<int32_t> follow(cpu::Pool& pool, const Loaded& loaded, schedule::Pin::Kind pin,
                                cyoffload_call& call, bool after_scope);

  // It holds for some launches like this one. Then the scheduler looks again.
  void keep(const Loaded& loaded, const cyoffload_call& call, Routine routine);

  // For a while, launches of about this length go to OpenMP without being analysed. False if
  // that cannot be shown safe.
  bool keep_for_any_length(const Loaded& loaded, const Analysed& analysed,
                           const cyoffload_call& call);

 private:
  struct AnyLength {
    std::atomic<pthread_t> holder{};
    std::shared_ptr<const Cover> cover;
    bool impossible = false;
    int left = 0;
    int64_t shortest = 0, longest = 0;
  };
  struct Slot {
    std::atomic<pthread_t> holder{};
    int launches = 0, left = 0;
    std::unique_ptr<Routine> routine;
    std::vector<ir::Value> variables;  // Empty if the region has no results.
  };
  class Hold;

  bool covered(const Loaded& loaded, const cyoffload_call& call);
  std::optional<int32_t> follow_own(cpu::Pool& pool, const Loaded& loaded, schedule::Pin::Kind pin,
                                    cyoffload_call& call, bool after_scope);
  Slot& slot_for(const Loaded& loaded, const cyoffload_call& call);
  static int32_t run(Slot& slot, cpu::Pool& pool, const Loaded& loaded, cyoffload_call& call);

  std::array<Slot, 32> slots_;
  AnyLength any_length_;
};

}  // namespace cyoffload::launch
