#include "schedule/inspection.hpp"

namespace cyoffload::schedule {
namespace {

// One pass settles indexes that rise, and three any others.
constexpr double kPasses = 2;

// The share of a launch's work that may go on bounds which no GPU then uses.
constexpr double kBoundsShare = 0.05;

}  // namespace

InspectionChoice choose_inspection(const Estimator& estimator, double cycles, bool may_try) {
  const Demand& demand = estimator.demand();
  Demand with_passes = demand;
  with_passes.cycles += kPasses * cycles;
  with_passes.bytes *= 1 + kPasses;
  const Estimate inspected =
      estimator.at(inspected_place(demand.threads), cpu_seconds(with_passes));
  const Estimate serial = estimator.at(stock_place(1), stock_seconds(demand));
  if (demand.order_matters) {
    // The choice shows in the result, so no measurement may steer it.
    const bool inspects = inspected.modelled < serial.modelled;
    return {inspects, inspects ? inspected : serial};
  }
  const bool faster = inspected.expected < serial.expected;
  const Estimate& best = faster ? inspected : serial;
  const Estimate& other = faster ? serial : inspected;
  if (may_try && other.worth_a_try(best.expected)) return {!faster, other, false};
  return {faster, best};
}

bool bounds_pay(const Estimator& estimator, double cycles) {
  const Demand& demand = estimator.demand();
  if (only_streams(demand) || cycles > kBoundsShare * demand.cycles) return false;
  const Estimate cpu = estimator.on_cpu();
  return estimator.on_device(0, kFastCard, best_fit(demand), cpu).expected < cpu.expected;
}

}  // namespace cyoffload::schedule
