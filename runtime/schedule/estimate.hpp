// Joins the cost model and a region's experience.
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
  int samples = 0;
  double waited = 0;

  // Whether to run here although the best place takes only `best`. What such tries lose is held to
  // a small share of the time spent.
  bool worth_a_try(double best) const;
};

class Estimator {
 public:
  Estimator(Experience& experience, const Demand& demand)
      : experience_(&experience), demand_(demand), size_(size_class(demand)) {}

  Experience& experience() const { return *experience_; }
  const Demand& demand() const { return demand_; }

  Estimate at(Place place, double modelled) const;  // On the host.
  Estimate on_cpu() const;
  Estimate as_stock(const Estimate& cpu) const;
  Estimate on_device(Place place, const Card& card, const Fit& fit, const Estimate& cpu) const;

  // `iterations` took `seconds`. `cold`: they were the first that this process ran on that device.
  void learn(const Estimate& estimate, int64_t iterations, double seconds, bool cold = false) const;

 private:
  Estimate estimate(Place place, double modelled, double guess, double doubt) const;

  Experience* experience_;
  Demand demand_;
  int size_;
};

}  // namespace cyoffload::schedule
