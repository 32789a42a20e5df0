#include "schedule/pin.hpp"

#include <gtest/gtest.h>

#include <thread>

#include "schedule/watch.hpp"

namespace cyoffload::schedule {
namespace {

TEST(Pin, CaseAndSpacesDoNotMatter) {
  EXPECT_EQ(to_text(parse_pin(" CUDA\n")), "cuda");
  EXPECT_EQ(to_text(parse_pin("OpenCL : 12")), "opencl:12");
  EXPECT_EQ(parse_pin("Off").kind, Pin::Kind::Off);
}

TEST(Pin, AnythingElseIsRefused) {
  for (const char* name :
       {"", "gpu0", "cuda0", "cuda:", "cuda:-1", "cuda:1x", "cuda:99999999999", "cpu:0", ":0"}) {
    EXPECT_THROW(parse_pin(name), NoSuchDevice) << name;
  }
}

TEST(Watch, TheInnermostPinWins) {
  Watch watch(parse_pin("cuda"), false, false);
  EXPECT_EQ(to_text(watch.pin_for({})), "cuda");
  EXPECT_EQ(to_text(watch.pin_for(parse_pin("cpu"))), "cpu");
  watch.enter_pin(parse_pin("auto"), false);
  EXPECT_EQ(to_text(watch.pin_for(parse_pin("cpu"))), "auto");
  std::jthread([&] { EXPECT_EQ(to_text(watch.pin_for({})), "cuda"); }).join();
  watch.leave_pin();
}

TEST(Watch, OffInTheEnvironmentBeatsEverything) {
  Watch watch(parse_pin("off"), false, false);
  watch.enter_pin(parse_pin("cpu"), false);
  EXPECT_EQ(to_text(watch.pin_for(parse_pin("cuda"))), "off");
  watch.leave_pin();
}

TEST(Watch, TheFlagIsUpOnlyWhileSomethingWatches) {
  Watch watch({}, false, false);
  EXPECT_FALSE(*watch.flag());
  watch.enter_pin(parse_pin("cpu"), false);
  EXPECT_TRUE(*watch.flag());
  const Traces::Id trace = watch.open_trace(false);
  watch.leave_pin();
  EXPECT_TRUE(*watch.flag());
  watch.close_trace(trace);
  EXPECT_FALSE(*watch.flag());
}

}  // namespace
}  // namespace cyoffload::schedule
