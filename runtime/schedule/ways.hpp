// Chooses how the host runs a launch: our code or the original loop, on one thread or on all.
#pragma once

#include <array>
#include <span>

#include "schedule/estimate.hpp"

namespace cyoffload::schedule {

inline bool is_original(Place way) { return way % 3 == stock_place(0); }
inline bool on_one_thread(Place way) { return way == cpu_place(1) || way == stock_place(1); }

// How many times the model's work a launch does, if its time on the host is to be believed.
double work_shown(const Estimate& host);

class Ways {
 public:
  enum Which { OnlyOurs, All };
  Ways(const Estimator& estimator, Which which);

  const Estimate& best() const { return ways_[best_]; }
  const Estimate& ours() const { return ways_[best_of_ours_]; }
  const Estimate& most_hopeful() const;
  // The original loop on that many threads, or null if it may not be chosen.
  const Estimate* original(int threads) const;

  // The best, or one that is on trial.
  const Estimate& choose(const Estimator& estimator) const;

  // Whether more launches like this one may go the best way without asking.
  bool settled() const;

 private:
  std::span<const Estimate> offered() const { return {ways_.data(), count_}; }
  void offer(const Estimator& estimator, Place way, const Terms& terms);
  void guess_from_the_measured(const Demand& demand);
  bool may_lead(const Estimate& way, const Demand& demand) const;

  std::array<Estimate, 4> ways_;
  size_t count_ = 0, best_ = 0, best_of_ours_ = 0;
};

}  // namespace cyoffload::schedule
