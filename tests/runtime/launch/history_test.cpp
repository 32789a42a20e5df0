#include "schedule/history.hpp"

#include <gtest/gtest.h>

#include "scratch_folder.hpp"

namespace cyoffload::schedule {
namespace {

constexpr Place kPlace = 0xfedcba9876543210;

TEST(History, IsKeptByRegion) {
  const ScratchFolder cache;
  Experience first, same, other;
  first.learn(kPlace, 20, 2.5, 1);
  save_history(cache.path, "one region", first);
  load_history(cache.path, "one region", same);
  load_history(cache.path, "another", other);
  EXPECT_EQ(same.forecast(kPlace, 20).ratio, 2.5);
  EXPECT_FALSE(other.forecast(kPlace, 20).informed);
}

TEST(History, OfAnotherNodesCardIsNotUsed) {
  const Place theirs = device_place({.name = "cuda:0", .identity = "a slow card"});
  const Place ours = device_place({.name = "cuda:0", .identity = "a fast card"});
  Experience there, here;
  there.learn(theirs, 20, 9, 1);
  here.recall(there.to_text());
  EXPECT_TRUE(here.forecast(theirs, 20).informed);
  EXPECT_FALSE(here.forecast(ours, 20).informed);
}

TEST(History, DoesNotOverruleWhatThisProcessMeasured) {
  Experience old, fresh;
  old.learn(kPlace, 20, 9, 1);
  fresh.learn(kPlace, 20, 2, 1);
  fresh.recall(old.to_text());
  EXPECT_EQ(fresh.forecast(kPlace, 20).ratio, 2);
}

TEST(History, MalformedTextIsIgnored) {
  for (const char* text :
       {"", "[", "7", R"([{"size": "large"}])",
        R"([{"size": 20, "place": 1e30, "ratio": 1, "best": 1, "samples": 1, "waited": 0}])",
        R"([{"size": 20, "place": 1, "ratio": -1, "best": 1, "samples": 1, "waited": 0}])"}) {
    Experience experience;
    experience.recall(text);
    EXPECT_EQ(experience.to_text(), "[]") << text;
  }
}

TEST(Calibration, IsKeptForTheMachineAndOutvotesOneOddRegion) {
  const ScratchFolder cache;
  const Terms moving{{1e-5, 1, 0.1}}, computing{{1e-5, 0.1, 1}};
  Calibration first, second;
  for (const uint64_t region : {1, 2, 3}) first.learn(kPlace, region, moving, 3);
  for (int launch = 0; launch < 10; ++launch) first.learn(kPlace, 4, moving, 100);
  save_calibration(cache.path, first);
  load_calibration(cache.path, second);
  second.recall(R"([{"place": 1, "term": 7, "region": 1, "factor": 2}, 7])");
  EXPECT_NEAR(second.corrected(kPlace, moving).seconds(), 3, 0.01);
  EXPECT_EQ(second.corrected(kPlace, computing).seconds(), computing.seconds());
  EXPECT_EQ(second.corrected(1, moving).seconds(), moving.seconds());
}

TEST(Experience, NearbySizesShareTheirRatios) {
  Experience experience;
  experience.learn(kPlace, 20, 3, 1);
  EXPECT_EQ(experience.forecast(kPlace, 22).ratio, 3);
  EXPECT_EQ(experience.forecast(kPlace, 22).samples, 0);
  EXPECT_FALSE(experience.forecast(kPlace, 40).informed);
}

}  // namespace
}  // namespace cyoffload::schedule
