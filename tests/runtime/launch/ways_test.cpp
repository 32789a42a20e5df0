#include "schedule/ways.hpp"

#include <gtest/gtest.h>

#include <map>

namespace cyoffload::schedule {
namespace {

const Place kTeam = cpu_place(16), kAlone = cpu_place(1);
const Place kOpenMp = stock_place(16), kSerial = stock_place(1);

// The first launch after a change of way finds the caches cold.
class Host {
 public:
  static constexpr double kColdFactor = 3;

  // The mean seconds of that many launches.
  double run(int launches) {
    const Estimator estimator(experience_, demand);
    double total = 0;
    for (int launch = 0; launch < launches; ++launch) {
      const Ways ways(estimator, Ways::All);
      const Estimate& way = ways.choose(estimator);
      const bool cold = std::exchange(latest, way.place) != way.place;
      const double took = seconds.at(way.place) * (cold ? kColdFactor : 1);
      estimator.learn(way, demand.trips, took);
      total += took;
    }
    return total / launches;
  }

  Demand demand{.trips = 10'000,
                .cycles = 3e4,
                .bytes = 2.4e5,
                .vector_gain = 3,
                .threads = 16,
                .stock_threads = 16};
  std::map<Place, double> seconds{{kTeam, 8e-6}, {kAlone, 8e-6}, {kOpenMp, 8e-6}, {kSerial, 8e-6}};
  Place latest = 0;

 private:
  Experience experience_;
};

TEST(Ways, TheFastestIsFoundAlthoughItStartsCold) {
  for (const Place fastest : {kTeam, kAlone, kOpenMp, kSerial}) {
    Host host;
    host.seconds[fastest] = 6e-6;
    host.run(100);
    EXPECT_LT(host.run(10'000), 1.04 * 6e-6) << fastest;
  }
}

TEST(Ways, OneThatHasBecomeFasterIsNoticed) {
  Host host;
  host.seconds[kAlone] = 6e-6;
  host.run(1000);
  host.seconds[kOpenMp] = 3e-6;
  host.run(2000);
  EXPECT_LT(host.run(1000), 1.05 * 3e-6);
}

TEST(Ways, AHiccupUnseatsTheBestOnlyBriefly) {
  Host host;
  host.seconds[kTeam] = 4e-6;
  host.run(1000);
  host.seconds[kTeam] = 1e-4;
  host.run(3);
  host.seconds[kTeam] = 4e-6;
  host.run(150);
  EXPECT_LT(host.run(100), 1.05 * 4e-6);
}

TEST(Ways, ThreadsThatSleepAreSeldomWoken) {
  Host host;
  host.demand.cycles *= 10;
  host.seconds = {{kTeam, 2e-4}, {kAlone, 3e-5}, {kOpenMp, 2e-4}, {kSerial, 9e-5}};
  host.run(2000);
  EXPECT_LT(host.run(10'000), 1.05 * 3e-5);
}

TEST(Ways, CopiesThatCostMoreThanThreadsGainAreNotMade) {
  Host host;
  host.demand = {.trips = 3'000'000, .cycles = 1.2e7, .threads = 2, .copied_elements = 1e6};
  host.seconds = {{cpu_place(2), 0.008}, {kAlone, 0.006}, {kSerial, 0.006}};
  host.run(1);
  EXPECT_EQ(host.latest, kAlone);
}

TEST(Ways, AFloatSumNeverTakesTheOriginalLoop) {
  Host host;
  host.demand.order_matters = true;
  host.seconds = {{kTeam, 8e-6}, {kAlone, 9e-6}};
  EXPECT_NO_THROW(host.run(10'000));
  host.demand.threads_matter = true;
  host.seconds.erase(kAlone);
  EXPECT_NO_THROW(host.run(10'000));
}

TEST(Ways, DataThatOnceAskedForMuchKeepsItsThreads) {
  Host host;
  host.demand.depends_on_data = true;
  host.demand.cycles = 3000;
  host.seconds[kAlone] = 1e-6;
  EXPECT_LT(host.run(1000), 2e-6);
  host.seconds[kAlone] = 1;
  host.run(1);
  EXPECT_LT(host.run(10'000), 1e-5);
}

}  // namespace
}  // namespace cyoffload::schedule
