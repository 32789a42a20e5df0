#include "schedule/inspection.hpp"

#include <gtest/gtest.h>

namespace cyoffload::schedule {
namespace {

Demand scatter(int threads) {
  return {.trips = 1'000'000, .cycles = 3e6, .bytes = 24e6, .threads = threads};
}

// The mean time of many launches, each of which teaches what it took.
double mean_seconds(const Demand& demand, double inspected, double serial) {
  constexpr int kLaunches = 1000;
  Experience experience;
  const Estimator estimator(experience, demand);
  for (int launch = 0; launch < kLaunches; ++launch) {
    const auto [inspects, estimate, is_best] = choose_inspection(estimator, demand.cycles, true);
    estimator.learn(estimate, demand.trips, inspects ? inspected : serial);
  }
  return experience.ledger().spent / kLaunches;
}

TEST(Inspection, TheFasterWayWinsWhateverTheModelSays) {
  for (const int threads : {2, 16}) {
    EXPECT_LT(mean_seconds(scatter(threads), 0.01, 0.002), 1.05 * 0.002);
    EXPECT_LT(mean_seconds(scatter(threads), 0.001, 0.002), 1.1 * 0.001);
  }
}

TEST(Inspection, AFloatSumAlwaysGoesTheSameWay) {
  Demand demand = scatter(16);
  demand.order_matters = true;
  EXPECT_EQ(mean_seconds(demand, 1, 0.5), 1);
}

TEST(Inspection, BoundsAreFoundOnlyWhereAGpuCouldWin) {
  Experience experience;
  Demand heavy = scatter(16);
  heavy.cycles = 1e11;
  EXPECT_FALSE(bounds_pay({experience, scatter(16)}, 1e4));
  EXPECT_FALSE(bounds_pay({experience, heavy}, 5e10));
  EXPECT_TRUE(bounds_pay({experience, heavy}, 1e6));
}

}  // namespace
}  // namespace cyoffload::schedule
