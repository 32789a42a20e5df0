#include "schedule/race.hpp"

#include <gtest/gtest.h>

#include <functional>

namespace cyoffload::schedule {
namespace {

struct Result {
  double tiny_cycles = 0;
  int launches = 0, serial_laps = 0;
};

// `ours` gives the seconds of each launch by its number.
Result run_race(const std::function<double(int)>& ours, double serial, bool threads = false) {
  Race race;
  Result result;
  for (; result.launches < 20'000 && result.tiny_cycles == 0; ++result.launches) {
    const auto lap = race.next(5000);
    if (!lap) continue;
    result.serial_laps += lap->is_serial();
    result.tiny_cycles =
        race.finish(*lap, lap->is_serial() ? serial : ours(result.launches), threads);
  }
  return result;
}

TEST(Race, ASizeThatLosesIsSoonLeftToTheModule) {
  const Result result = run_race([](int) { return 6e-7; }, 4e-7);
  EXPECT_EQ(result.tiny_cycles, 8192);
  EXPECT_LE(result.launches, 60);
}

TEST(Race, ASizeThatWinsSeldomRunsTheOriginalLoop) {
  const Result result = run_race([](int) { return 6e-7; }, 2e-6);
  EXPECT_EQ(result.tiny_cycles, 0);
  EXPECT_LT(result.serial_laps, result.launches / 500);
}

TEST(Race, AClearWinCostsOneLapInEachRace) {
  EXPECT_EQ(run_race([](int) { return 2e-5; }, 3e-4).serial_laps, 3);
}

TEST(Race, OneBadSpellDecidesNothing) {
  EXPECT_EQ(run_race([](int launch) { return launch < 30 ? 1e-4 : 6e-7; }, 2e-6).tiny_cycles, 0);
}

TEST(Race, ASizeThatBeginsToLoseIsNoticed) {
  EXPECT_EQ(run_race([](int launch) { return launch < 999 ? 6e-7 : 4e-6; }, 2e-6).tiny_cycles,
            8192);
}

TEST(Race, WorkThatStockWouldShareAmongThreadsIsNotLeftToOne) {
  EXPECT_EQ(run_race([](int) { return 3e-5; }, 2e-5, true).tiny_cycles, 0);
}

}  // namespace
}  // namespace cyoffload::schedule
