#include <thread>

#include "launches.hpp"

namespace cyoffload::launch {
namespace {

TEST_F(Launches, ANewerIrGetsTheOriginalLoop) {
  region.ir = "(region 2 (something new))";
  const Record record = run(1000);
  EXPECT_EQ(status, CYOFFLOAD_STOCK);
  EXPECT_EQ(record.device, "stock");
  EXPECT_TRUE(says(record, "Upgrade cyoffload")) << record.reason;
}

TEST_F(Launches, ANewerStructGetsTheOriginalLoopAsTheModuleAsks) {
  region.size += 8;
  region.fallback = CYOFFLOAD_SERIAL;
  EXPECT_TRUE(says(run(1000), "newer runtime"));
  EXPECT_EQ(status, CYOFFLOAD_SERIAL);
}

TEST_F(Launches, FactsAreNotReusedOnceArgumentsOverlap) {
  std::vector<double> x(100'001), y(100'000);
  EXPECT_EQ(run_on(x.data(), y.data(), 100'000, 1, 100'000).device, "cpu");
  EXPECT_EQ(status, CYOFFLOAD_DONE);
  EXPECT_EQ(run_on(x.data(), x.data() + 1, 100'000, 1, 100'000).device, "stock");
  EXPECT_EQ(status, CYOFFLOAD_SERIAL);
}

TEST_F(Launches, ATinyLaunchLeavesTheOriginalLoopOnlyWhenPinned) {
  add_gpu();
  run(2);
  EXPECT_EQ(status, CYOFFLOAD_SERIAL);
  runtime.enter_pin("opencl", true);
  EXPECT_EQ(run(2).device, "opencl:0");
  EXPECT_TRUE(runtime.watch.leave_pin().empty());
}

TEST_F(Launches, TheCpuFindsTheErrorThatADeviceMet) {
  add_gpu();
  region.pin = "opencl";
  EXPECT_TRUE(says(run(1000, 1, 1005), "back to the CPU"));
  EXPECT_EQ(status, CYOFFLOAD_FAILED);
  EXPECT_EQ(call.error, 1);
}

TEST_F(Launches, AMissingDeviceRaisesOnlyWhereItCan) {
  region.pin = "cuda";
  call.can_raise = 0;
  const Record record = run(1000);
  EXPECT_EQ(record.device, "cpu");
  EXPECT_TRUE(says(record, "there is no device 'cuda'"));
  call.can_raise = 1;
  EXPECT_THROW(run(1000), schedule::NoSuchDevice);
}

TEST_F(Launches, ABarePinPrefersAGpu) {
  add_gpu([](auto& info) { info.is_cpu = true; });
  add_gpu([](auto& info) { info.clock_hz = 1e6; });
  EXPECT_EQ(runtime.fleet.find(schedule::parse_pin("opencl"))->info().name, "opencl:1");
}

TEST_F(Launches, ShortWorkListsNoDevices) {
  add_gpu();
  for (int call = 0; call < 10; ++call) EXPECT_EQ(run(1000, 10).device, "cpu");
  runtime.background.wait(60);
  EXPECT_EQ(listings, 0);
}

TEST_F(Launches, HeavyWorkFindsTheGpuButNotItsDoubles) {
  add_gpu([](auto& info) { info.is_cpu = true; });
  add_gpu([](auto& info) { info.driven_by_cuda = true; });
  add_gpu();
  const Record record = run_heavy_until([](auto& record) { return record.bytes_to_host > 0; });
  EXPECT_EQ(record.device, "opencl:2");
  EXPECT_EQ(runtime.fleet.list_candidates(Backend::OpenCL).members.size(), 1);
}

TEST_F(Launches, ALongFirstCallHandsTheRestToTheGpu) {
  add_gpu();
  static cyoffload_variant sleepy = kVariant;
  sleepy.run = [](cyoffload_task* task) {
    std::this_thread::sleep_for(std::chrono::microseconds(200) * (task->end - task->begin));
    cpu_code(task);
  };
  region.variants = &sleepy;
  const Record record = run(400'000, 100);
  EXPECT_EQ(record.device, "opencl:0");
  EXPECT_TRUE(says(record, "the CPU ran the first")) << record.reason;
}

TEST_F(Launches, ARefusedKernelIsBuiltOnceAndItsLogIsShown) {
  Disguised& gpu = add_gpu();
  gpu.refuses = true;
  const Record record = run_heavy_until([](auto& record) { return says(record, "line 1: no"); });
  EXPECT_TRUE(says(record, "line 1: no"));
  EXPECT_EQ(run_heavy().device, "cpu");
  EXPECT_EQ(gpu.builds, 1);
}

TEST_F(Launches, ALostGpuIsLeftAlone) {
  add_gpu().lost = true;
  const Record record =
      run_heavy_until([](auto& record) { return says(record, "failed earlier"); });
  EXPECT_TRUE(says(record, "failed earlier"));
  EXPECT_EQ(record.device, "cpu");
}

TEST_F(Launches, OnlyRegionsThatTookTimeLeaveHistory) {
  run(1000, 10);
  runtime.save_history();
  EXPECT_TRUE(std::filesystem::is_empty(cache.path));
  runtime.enter_pin("cpu", false);
  while (runtime.load(region).experience().ledger().spent < 0.02) run_heavy();
  runtime.watch.leave_pin();
  runtime.save_history();
  EXPECT_FALSE(std::filesystem::is_empty(cache.path));
}

}  // namespace
}  // namespace cyoffload::launch
