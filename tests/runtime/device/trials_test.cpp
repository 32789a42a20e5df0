

#include "../launch/scratch_folder.hpp"
#include "faulty_device.hpp"
#include "launch/background.hpp"
#include "loop.hpp"
#include "support.hpp"

namespace cyoffload::launch {
namespace {

using testing::FaultyDevice;
using testing::Loop;

constexpr int64_t kCount = 4096;

class KernelTrials : public ::testing::TestWithParam<device::Device*> {
 protected:
  // Runs a[i] += 1 that often, as a new process would. Returns the threads of the last launch.
  int64_t run(int launches) {
    DeviceRunner runner(device, int64_t{1} << 30, {&background, folder.path, 0});
    Loop loop("(array a view 8 (n) ((i64 8)))", "(update add i64 a (i) (i64 0) (i64 1))", kCount);
    std::vector<int64_t> a(kCount);
    loop.set("a", a.data());
    loop.prepare(runner);

    device.seconds_of = [](const compile::Shape& shape) {
      return shape.threads() == kCount / 4 ? 1e-3 : 2e-3;
    };

    for (int k = 0; k < launches; ++k) {
      EXPECT_EQ(loop.run().resume, kCount);
      background.wait(60);
    }
    EXPECT_EQ(a, std::vector<int64_t>(kCount, launches));
    return device.last_threads;
  }

  ScratchFolder folder;
  cpu::Pool pool;
  Background background{pool};
  FaultyDevice device{*GetParam()};
};
INSTANTIATE_TEST_SUITE_P(, KernelTrials, ::testing::ValuesIn(testing::real_devices()),
                         testing::name_of);

TEST_P(KernelTrials, TheFastestWinsAndIsRemembered) {
  EXPECT_EQ(run(10), kCount);
  EXPECT_EQ(device.builds, 1);
  EXPECT_EQ(run(130), kCount / 4);
  device.builds = 0;
  EXPECT_EQ(run(10), kCount / 4);
  EXPECT_EQ(device.builds, 2);
}

device::Source idle_kernel(const device::Info& info) {
  return {std::string(info.kind == "cuda" ? "extern \"C\" __global__" : "__kernel") +
          " void cyoffload_kernel() {}"};
}

TEST_P(KernelTrials, AWindowThatMovesKeepsItsKernel) {
  const testing::ScopedVariable boxes("CYOFFLOAD_KERNEL", "boxes:4");
  DeviceRunner runner(device);
  device.stand_in = idle_kernel(device.info());
  Loop loop(
      "(var m i64 in) (var c i64 in) (var j i64) (var x i64) (var s i64) (array a view 8 (n) ((i64 "
      "8)))"
      "(array b view 8 (c) ((i64 8)))",
      "(set s (i64 0)) (for j (i64 0) (i64 50) (i64 1) (load x b ((add (add i m) j)) (i64 0))"
      "(set s (add s x))) (store a (i) (i64 0) s)",
      kCount);
  std::vector<int64_t> a(kCount), b(kCount + 200);
  loop.set("a", a.data());
  loop.set("b", b.data());
  loop.set("c", kCount + 200);
  for (int64_t m = 0; m < 40; ++m) {
    loop.set("m", m);
    DeviceLaunch& launch = loop.prepare(runner);
    ASSERT_EQ(launch.build().stop, Stop::None);
    ASSERT_EQ(launch.blueprint().kernel.mapping.kind, compile::Mapping::Kind::Boxes);
  }
  EXPECT_EQ(device.builds, 1);
}

TEST_P(KernelTrials, ARegionHasOnlySoManySpecialisedKernels) {
  DeviceRunner runner(device);
  device.stand_in = idle_kernel(device.info());
  Loop loop("(var m i64 in) (var k i64 in) (var j i64) (var l i64) (array a view 8 (n) ((i64 8)))",
            "(for j (i64 0) m (i64 1) (for l (i64 0) k (i64 1) (update add i64 a (i) (i64 0) (mul "
            "j l))))",
            kCount);
  std::vector<int64_t> a(kCount);
  loop.set("a", a.data());
  for (int64_t both = 0; both < 64; ++both) {
    loop.set("m", both / 8 + 1);
    loop.set("k", both % 8 + 1);
    ASSERT_EQ(loop.prepare(runner).build().stop, Stop::None);
  }
  EXPECT_GT(device.builds, 8);
  EXPECT_LT(device.builds, 32);
}

}  // namespace
}  // namespace cyoffload::launch
