// Whether an unpinned launch should have its data inspected first. `cycles` are the inspector's.
#pragma once

#include "schedule/estimate.hpp"

namespace cyoffload::schedule {

struct InspectionChoice {
  bool inspects;
  Estimate estimate;    // To be taught what the whole launch then takes, however it turns out.
  bool is_best = true;  // Rather than a try.
};

// For a launch that must otherwise run the original loop on one thread. `may_try`: the slower way
// may be taken only to be measured.
InspectionChoice choose_inspection(const Estimator& estimator, double cycles, bool may_try);

// For a launch that the CPU can run as it is, but a GPU only once its pointers are bounded.
bool bounds_pay(const Estimator& estimator, double cycles);

}  // namespace cyoffload::schedule
