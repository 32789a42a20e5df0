#pragma once

#include <atomic>
#include <functional>

#include "cpu/pool.hpp"

namespace cyoffload::launch {

// Runs one job at a time on a thread of its own. A forked child finds it idle.
class Background {
 public:
  explicit Background(cpu::Pool& pool) : pool_(pool) {}
  ~Background();

  // Drops the job if another is running. A job only saves time, so its exceptions are dropped too.
  void offer(std::function<void()> job);

  bool working() const;
  void wait(double at_most_seconds, const std::function<bool()>& enough = nullptr) const;

 private:
  cpu::Pool& pool_;
  std::atomic<int> working_in_ = 0;  // A process id.
};

}  // namespace cyoffload::launch
