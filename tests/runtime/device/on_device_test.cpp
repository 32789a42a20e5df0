#include <pthread.h>

#include <csignal>
#include <numeric>
#include <thread>

#include "faulty_device.hpp"
#include "loop.hpp"
#include "support.hpp"

namespace cyoffload::launch {
namespace {

using device::Error;
using device::Fault;
using testing::FaultyDevice;
using testing::Loop;
using Numbers = std::vector<int64_t>;

constexpr int64_t kMany = 700'007;  // Of 8 bytes: several pieces, the last one odd.

Numbers counting(int64_t size) {
  Numbers numbers(size);
  std::iota(numbers.begin(), numbers.end(), 0);
  return numbers;
}

template <class Expected>
::testing::AssertionResult each_is(const Numbers& numbers, const Expected& expected) {
  for (int64_t i = 0; i < std::ssize(numbers); ++i) {
    if (numbers[i] != expected(i)) {
      return ::testing::AssertionFailure()
             << "[" << i << "] is " << numbers[i] << ", not " << expected(i);
    }
  }
  return ::testing::AssertionSuccess();
}

// a[i] += 1, which fails at a negative element; total += a[i].
struct Increment : Loop {
  explicit Increment(int64_t size, int64_t step = 1)
      : Loop("(var s i64 in) (var x i64) (var total i64 in out reorder) (array a view 8 (n) (s))",
             "(load x a (i) (i64 0)) (guard (lt x (i64 0)) (fail 1))"
             "(store a (i) (i64 0) (add x (i64 1))) (set total (add total x))",
             size),
        a(counting(size * step)) {
    set("s", 8 * step);
    set("total", int64_t{0});
    set("a", a.data());
  }

  // Whether the iterations before `end` have run once, and no others. It undoes them.
  ::testing::AssertionResult ran_until(int64_t end) {
    auto verdict = each_is(a, [&](int64_t i) { return i + (i >= begin && i < end); });
    std::iota(a.begin(), a.end(), 0);
    if (verdict && result("total").i != (end * (end - 1) - begin * (begin - 1)) / 2) {
      return ::testing::AssertionFailure() << "the total is " << result("total").i;
    }
    return verdict;
  }

  Numbers a;
};

// counts[keys[i]] += 1.
struct Histogram : Loop {
  Histogram(int64_t size, int64_t bins)
      : Loop(
            "(var m i64 in) (var key i64) (array keys view 8 (n) ((i64 8)))"
            "(array counts view 8 (m) ((i64 8)))",
            "(load key keys (i) (i64 0)) (update add i64 counts (key) (i64 0) (i64 1))", size),
        keys(counting(size)),
        counts(bins) {
    for (int64_t& key : keys) key %= bins;
    set("m", bins);
    set("keys", keys.data());
    set("counts", counts.data());
  }

  ::testing::AssertionResult ran_until(int64_t end) {
    const int64_t bins = std::ssize(counts);
    auto verdict = each_is(counts, [&](int64_t i) { return end / bins + (i < end % bins); });
    std::ranges::fill(counts, 0);
    return verdict;
  }

  Numbers keys, counts;
};

// Running sums along each row, in place and into `out`. A row has work for only one thread.
struct RowSums : Loop {
  RowSums()
      : Loop(
            "(var m i64 in) (var s i64 in) (var j i64) (var x i64) (var sum i64)"
            "(array a view 8 (n m) (s (i64 8))) (array out view 8 (n m) (s (i64 8)))",
            "(set sum (i64 0)) (for j (i64 0) m (i64 1) (load x a (i j) (i64 0))"
            "(set sum (add sum x)) (store a (i j) (i64 0) sum) (store out (i j) (i64 0) sum))",
            kRows) {
    set("m", kColumns);
    set("s", 8 * kColumns);
    set("a", a.data());
    set("out", out.data());
  }

  // Later rows of `out` may be written too: running them again gives the same.
  ::testing::AssertionResult ran_until(int64_t end) {
    const auto done = [&](int64_t i) { return i < end * kColumns; };
    auto verdict = each_is(a, [&](int64_t i) { return done(i) ? i % kColumns + 1 : 1; });
    if (verdict) {
      verdict = each_is(out, [&](int64_t i) { return done(i) || out[i] ? i % kColumns + 1 : 0; });
    }
    std::ranges::fill(a, 1);
    std::ranges::fill(out, 0);
    return verdict;
  }

  static constexpr int64_t kRows = 30, kColumns = 10'000;
  Numbers a = Numbers(kRows * kColumns, 1), out = Numbers(kRows * kColumns);
};

// out[i] = table[keys[i]].
struct Lookup : Loop {
  Lookup()
      : Loop(
            "(var m i64 in) (var key i64) (var x i64) (array keys view 8 (n) ((i64 8)))"
            "(array table view 8 (m) ((i64 8))) (array out view 8 (n) ((i64 8)))",
            "(load key keys (i) (i64 0)) (load x table (key) (i64 0)) (store out (i) (i64 0) x)",
            kMany) {
    for (int64_t& key : keys) key %= kEntries;
    set("m", kEntries);
    set("keys", keys.data());
    set("table", table.data());
    set("out", out.data());
  }

  ::testing::AssertionResult is_right() const {
    return each_is(out, [](int64_t i) { return i % kEntries; });
  }

  static constexpr int64_t kEntries = 50'000;
  Numbers keys = counting(kMany), table = counting(kEntries), out = Numbers(kMany, -1);
};

struct OnDevice : ::testing::TestWithParam<device::Device*> {
  // Fails the first call, then the second, and so on, until a launch makes fewer.
  template <class Case>
  void fail_each_call(Case& loop, Fault fault, int64_t trips) {
    loop.prepare(runner).build();
    int stopped_midway = 0;
    for (int doomed = 0, calls = 1; calls > doomed - 1; ++doomed) {
      calls = 0;
      device.on_call = [&](std::string_view call) {
        if (calls++ == doomed) throw Error(fault, std::string(call));
      };
      const DeviceOutcome outcome = loop.run();
      ASSERT_TRUE(loop.ran_until(outcome.resume)) << "call " << doomed << ": " << outcome.reason;
      ASSERT_EQ(outcome.stop, outcome.resume == trips ? Stop::None : Stop::Failed);
      stopped_midway += outcome.resume > 0 && outcome.resume < trips;
    }
    EXPECT_EQ(stopped_midway > 0, fault == Fault::Failed);
  }

  FaultyDevice device{*GetParam()};
  DeviceRunner runner{device};
};
INSTANTIATE_TEST_SUITE_P(, OnDevice, ::testing::ValuesIn(testing::real_devices()),
                         testing::name_of);

TEST_P(OnDevice, RunsExactlyTheIterationsAskedFor) {
  for (const int64_t size : {int64_t{1}, int64_t{257}, kMany}) {
    Increment loop(size);
    loop.begin = size / 3;
    const Traffic predicted = loop.prepare(runner).traffic(loop.begin, size);
    const DeviceOutcome outcome = loop.run();
    ASSERT_EQ(outcome.resume, size) << outcome.reason;
    EXPECT_TRUE(loop.ran_until(size));
    for (const Traffic& traffic : {predicted, outcome.traffic}) {
      EXPECT_EQ(traffic.to_device, 8 * (size - loop.begin));
      EXPECT_EQ(traffic.to_host, 8 * (size - loop.begin));
    }
  }
  EXPECT_GT(device.launches, 4);
}

TEST_P(OnDevice, ASmallLaunchMakesFourCallsAndUsesItsOwnArguments) {
  Increment loop(100);
  loop.prepare(runner);
  loop.run();
  Numbers other(100, 5);
  loop.set("a", other.data());
  std::string calls;
  device.on_call = [&](std::string_view call) { calls += std::string(call) + ' '; };
  loop.run();
  EXPECT_EQ(calls, "upload launch download wait ");
  EXPECT_EQ(other, Numbers(100, 6));
}

TEST_P(OnDevice, ThreadsOnEvenAndOddElementsLoseNoWrite) {
  Increment evens(kMany, 2), odds(kMany, 2);
  odds.set("a", evens.a.data() + 1);
  evens.prepare(runner);
  odds.prepare(runner);
  std::thread other([&] { EXPECT_EQ(odds.run().traffic.to_device, 8 * kMany); });
  EXPECT_EQ(evens.run().traffic.to_host, 8 * kMany);
  other.join();
  EXPECT_TRUE(each_is(evens.a, [](int64_t i) { return i + 1; }));
  EXPECT_EQ(device.builds, 1);
}

TEST_P(OnDevice, OnlyWrittenElementsComeBack) {
  Loop loop("(array a view 8 (n) ((i64 8)))",
            "(if (eq (rem i (i64 3)) (i64 0)) ((store a (i) (i64 0) i)) ())", kMany);
  Numbers a(kMany);
  loop.set("a", a.data());
  loop.prepare(runner);
  // Another thread writes the other elements while the kernel runs.
  device.on_call = [&](std::string_view call) {
    if (call == "launch" && device.launches == 0) a[1] = -1;
  };
  std::ranges::fill(a, -1);
  a[1] = -2;
  loop.threads = 1;
  ASSERT_EQ(loop.run().resume, kMany);
  EXPECT_TRUE(each_is(a, [](int64_t i) { return i % 3 ? -1 : i; }));
}

TEST_P(OnDevice, ATableCrossesOnceAndAnOutputNeverGoesUp) {
  Lookup loop;
  loop.prepare(runner);
  const DeviceOutcome outcome = loop.run();
  EXPECT_TRUE(loop.is_right()) << outcome.reason;
  EXPECT_GT(device.launches, 4);
  EXPECT_EQ(outcome.traffic.to_device, 8 * (kMany + Lookup::kEntries));
  EXPECT_LT(device.uploaded, outcome.traffic.to_device * 1.05);
}

TEST_P(OnDevice, SharedMemoryIsReadWhereItLies) {
  if (!device.info().shares_host_memory || device.info().kind == "cuda") GTEST_SKIP();
  device::Info info = device.info();
  info.is_cpu = false;
  FaultyDevice integrated(*GetParam(), info);
  DeviceRunner own(integrated);
  Lookup loop;
  loop.prepare(own);
  EXPECT_EQ(loop.run().traffic.to_device, 0);
  EXPECT_TRUE(loop.is_right());
  EXPECT_EQ(integrated.borrowed, 8 * (kMany + Lookup::kEntries));
}

TEST_P(OnDevice, AFailingIterationStopsItsPieceAndAllAfterIt) {
  Increment loop(kMany);
  loop.prepare(runner);
  constexpr int64_t kBad = kMany / 2;
  loop.a[kBad] = -1;
  const DeviceOutcome outcome = loop.run();
  EXPECT_EQ(outcome.stop, Stop::Status);
  EXPECT_TRUE(0 < outcome.resume && outcome.resume <= kBad);
  EXPECT_TRUE(kBad < outcome.suspect_end && outcome.suspect_end < kMany);
  loop.a[kBad] = kBad;
  EXPECT_TRUE(loop.ran_until(outcome.resume));
  EXPECT_EQ(loop.run().resume, kMany);
}

TEST_P(OnDevice, WhicheverCallFailsEachStreamedWriteHappensOnce) {
  Increment loop(kMany / 2);
  fail_each_call(loop, Fault::Failed, kMany / 2);
  fail_each_call(loop, Fault::NoMemory, kMany / 2);
}

TEST_P(OnDevice, WhicheverCallFailsEachStagedUpdateHappensOnce) {
  Histogram loop(20'000, 140'000);
  loop.longest_piece = 8'000;
  fail_each_call(loop, Fault::Failed, 20'000);
  fail_each_call(loop, Fault::NoMemory, 20'000);
}

TEST_P(OnDevice, WhicheverCallFailsOverlappingStagedPiecesHappenOnce) {
  RowSums loop;
  loop.longest_piece = 14;
  fail_each_call(loop, Fault::Failed, RowSums::kRows);
}

TEST_P(OnDevice, FloatVariablesKeepTheirValuesBothWays) {
  Loop loop("(var x f32 in) (var last f32 in out)", "(set last (mul x (cast f32 i)))", 1000);
  loop.set("x", 0.25);
  loop.set("last", -1.0);
  loop.prepare(runner);
  EXPECT_EQ(loop.run().reason, "");
  EXPECT_EQ(loop.result("last").f, 0.25 * 999);
}

TEST_P(OnDevice, DataTenTimesTheCapIsCutUp) {
  constexpr int64_t kCap = 8 * kMany / 10;
  DeviceRunner capped(device, kCap);
  Increment increment(kMany);
  Histogram histogram(kMany, 4);
  increment.prepare(capped);
  histogram.prepare(capped);
  EXPECT_EQ(increment.run().reason + histogram.run().reason, "");
  EXPECT_TRUE(increment.ran_until(kMany));
  EXPECT_TRUE(histogram.ran_until(kMany));
  EXPECT_LE(device.peak_memory, kCap);
}

TEST_P(OnDevice, AFullDeviceGetsSmallerPiecesAndThenNone) {
  Histogram loop(kMany, 4);
  loop.prepare(runner);
  device.free_memory = 1000;
  const DeviceOutcome outcome = loop.run();
  EXPECT_EQ(outcome.stop, Stop::NoMemory);
  EXPECT_TRUE(loop.ran_until(0));
  EXPECT_EQ(device.memory_in_use, 0);
  device.free_memory = 300'000;
  EXPECT_EQ(loop.run().reason, "");
  EXPECT_TRUE(loop.ran_until(kMany));
}

TEST_P(OnDevice, AnIdlePoolIsBounded) {
  device::Info info = device.info();
  info.memory = 8 << 20;
  FaultyDevice small(*GetParam(), info);
  DeviceRunner own(small);
  Increment loop(kMany);
  loop.prepare(own);
  ASSERT_EQ(loop.run().resume, kMany);
  EXPECT_GT(small.peak_memory, info.memory / 16);
  EXPECT_LE(small.memory_in_use, info.memory / 16);
}

TEST_P(OnDevice, AFloatSumHasTheSameBitsWhateverTheThreadsAndSignals) {
  Loop loop("(var x f64) (var total f64 in out reorder) (array a view 8 (n) ((i64 8)))",
            "(load x a (i) (i64 0)) (set total (add total x))", kMany);
  std::vector<double> a(kMany);
  for (int64_t i = 0; i < kMany; ++i) a[i] = 1.0 / (1 + i % 1009);
  loop.set("a", a.data());
  loop.set("total", 0.5);
  loop.prepare(runner);
  loop.run();
  const double first = loop.result("total").f;
  EXPECT_NEAR(first, std::accumulate(a.begin(), a.end(), 0.5), 1e-7);

  static std::atomic<int> launches_at_signal, *launches;
  launches = &device.launches;
  const int pieces = device.launches.exchange(0);
  const auto usual = signal(SIGALRM, [](int) { launches_at_signal = launches->load(); });
  device.on_call = [&](std::string_view call) {
    if (call == "launch" && device.launches == 1) pthread_kill(pthread_self(), SIGALRM);
  };
  loop.threads = 1;
  loop.run();
  signal(SIGALRM, usual);
  EXPECT_EQ(loop.result("total").f, first);
  EXPECT_EQ(launches_at_signal, 2);
  EXPECT_EQ(device.launches, pieces);
}

TEST_P(OnDevice, LaunchesShareCodeAndARefusal) {
  Increment first(1000), second(2000);
  DeviceLaunch &one = first.prepare(runner), &other = second.prepare(runner);
  EXPECT_FALSE(other.built());
  device.on_call = [](std::string_view) { throw Error(Fault::Failed, "busy"); };
  EXPECT_EQ(one.build().stop, Stop::Failed);
  device.on_call = [](std::string_view) {};
  EXPECT_EQ(one.build().stop, Stop::None);
  EXPECT_TRUE(other.built());

  Histogram refused(10, 4);
  const DeviceLaunch& launch = refused.prepare(runner);
  device.on_call = [](std::string_view) { throw Error(Fault::Build, "the log"); };
  EXPECT_EQ(refused.run().stop, Stop::Build);
  EXPECT_EQ(refused.run().reason, "the log");
  EXPECT_EQ(launch.obstacle(), "the log");
  EXPECT_EQ(device.builds, 3);
}

TEST_P(OnDevice, GroupsShrinkToWhatTheBuiltKernelAllows) {
  device.group_limit = 32;
  Increment loop(1000);
  loop.prepare(runner);
  EXPECT_EQ(loop.run().reason, "");
  EXPECT_TRUE(loop.ran_until(1000));
  EXPECT_LE(device.largest_group, 32);
}

TEST(MemoryCap, IsASizeOrAnError) {
  const auto cap = [](const char* text) {
    const testing::ScopedVariable variable("CYOFFLOAD_DEVICE_MEMORY", text);
    return DeviceRunner::memory_cap_from_environment();
  };
  EXPECT_EQ(cap("1000"), 1000);
  EXPECT_EQ(cap("512M"), 512 << 20);
  EXPECT_EQ(cap("1.5g"), 3 << 29);
  for (const char* bad : {"M", "-1G", "0", "much", "1 M", "1MM", "inf", "nan"}) {
    EXPECT_THROW(cap(bad), std::invalid_argument) << bad;
  }
}

}  // namespace
}  // namespace cyoffload::launch
