// Joins the cost model, the machine's calibration and a region's experience.
#pragma once

#include "schedule/cost.hpp"
#include "schedule/experience.hpp"

namespace cyoffload::schedule {

// What a whole launch would take at one place, in seconds.
struct Estimate {
  Place place = 0;
  double modelled = 0;
  double expected = 0;
  double hoped = 0;  // If all that is unknown, or was in the way last time, goes well.
  Forecast record;
  Terms terms;  // Of `modelled`, if measuring it says something about the machine.

  bool measured() const { return record.samples > 0; }
  bool on_trial(double best) const;

  // Whether to run here once although the best place takes only `best`. What such tries lose is
  // held to a small share of the time spent.
  bool worth_a_try(double best) const;
};

class Estimator {
 public:
  Estimator(Experience& experience, const Demand& demand)
      : experience_(&experience), demand_(demand), size_(size_class(demand)) {}

  Experience& experience() const { return *experience_; }
  const Demand& demand() const { return demand_; }

  // `guess` stands in until that place has been measured. It may be `doubt` times too high.
  Estimate at(Place place, double modelled, double guess, double doubt) const;
  Estimate at(Place place, double modelled) const;
  Estimate on_cpu() const;  // Our code, on one thread or on all, whichever is faster.
  Estimate on_device(Place place, const Card& card, const Fit& fit, const Estimate& cpu) const;

  // Whether this launch is a lap of a trial at that place, which may begin with it.
  // `on_same_host`: so is the best place, and what slows one mostly slows the other.
  bool tries(const Estimate& estimate, double best, bool on_same_host = false) const;

  // `iterations` took `seconds`. `cold`: they were the first that this process ran on that device.
  void learn(const Estimate& estimate, int64_t iterations, double seconds, bool cold = false) const;
  // So many launches ran there untimed.
  void count(const Estimate& estimate, int launches) const;

 private:
  Experience* experience_;
  Demand demand_;
  int size_;
};

}  // namespace cyoffload::schedule
