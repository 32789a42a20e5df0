// Launches on arrays that stay in storages: what moves, when, and what a failure costs.
#include "launch/lending.hpp"

#include <thread>

#include "analysis/failures.hpp"
#include "ir/text.hpp"
#include "launches.hpp"
#include "schedule/follow.hpp"

namespace cyoffload::launch {
namespace {

using device::Error;
using device::Fault;

class Stored : public Launches {
 protected:
  using Array = std::shared_ptr<Storage>;

  Stored() { add_gpu(); }

  Member& gpu() { return *runtime.fleet.find(schedule::parse_pin("opencl")); }
  static double* items(const Array& array) { return reinterpret_cast<double*>(array->host()); }
  static int64_t size(const Array& array) { return array->all().end / 8; }

  Array filled(int64_t n, double value, Member* member) {
    Array array = Storage::make(runtime, 8 * n);
    {
      const HostAccess access(array, array->all(), Use::Overwrite);
      std::fill_n(items(array), n, value);
    }
    if (member) array->move_to(member);
    return array;
  }

  // y += f(x), as a module launches it with both lent.
  int32_t add(const Array& x, const Array& y, int64_t steps = 1, int64_t extra_trips = 0) {
    Export lent_x(x, x->all(), false, 8, true), lent_y(y, y->all(), true, 8, true);
    void* const lent[] = {&lent_x, &lent_y};
    cyoffload_slot slots[] = {{.i = size(y) + extra_trips},
                              {.i = steps},
                              {.i = size(y)},
                              {.p = items(x)},
                              {.p = items(y)}};
    cyoffload_call own{.size = sizeof own, .arguments = slots, .lent_count = 2, .lent = lent};
    const int32_t outcome = launch(runtime, region, own);
    if (outcome == CYOFFLOAD_SERIAL || outcome == CYOFFLOAD_STOCK) {
      cyoffload_task task{.arguments = slots, .begin = own.resume, .end = slots[0].i};
      cpu_code(&task);
    }
    finish(runtime, own);
    return outcome;
  }

  static void expect_all(const Array& array, double value) {
    const HostAccess access(array, array->all(), Use::Read);
    EXPECT_EQ(std::count(items(array), items(array) + size(array), value), size(array));
  }

  // Launches, looks and an error of the loop's own. False if it met a device's error instead.
  bool completes_right(int64_t n) try {
    const Array x = filled(n, 3, nullptr), y = filled(n, 0, nullptr);
    y->set_pin(schedule::parse_pin("opencl"));
    add(x, y);
    add(x, y);
    {
      const HostAccess access(y, {8, 16}, Use::Write);
      EXPECT_EQ(items(y)[1], 6);
    }
    EXPECT_EQ(add(x, y, 1, 1), CYOFFLOAD_FAILED);
    add(x, y);
    expect_all(y, 12);
    expect_all(x, 3);
    return true;
  } catch (const Error& error) {
    EXPECT_NE(std::string_view(error.what()).find("injected"), std::string_view::npos);
    return false;
  }
};

TEST_F(Stored, LaunchesAreQueuedWithNoOtherCall) {
  const Array x = filled(1000, 3, &gpu()), y = filled(1000, 0, &gpu());
  for (int warming = 0; warming < 3; ++warming) add(x, y);
  int others = 0;
  real.on_call = [&](std::string_view name) { others += name != "launch"; };
  for (int step = 0; step < 100; ++step) add(x, y);
  EXPECT_EQ(others, 0);
  EXPECT_EQ(real.launches, 103);
  real.on_call = [](std::string_view) {};
  expect_all(y, 3 * 103);
}

TEST_F(Stored, EquallySpacedRunsCrossInOneCopy) {
  const Array x = filled(1000, 3, &gpu()), y = filled(1000, 0, &gpu());
  add(x, y);
  std::vector<Span> column;
  for (int64_t at = 8; at < 8000; at += 80) column.push_back({at, at + 8});
  int uploads = 0;
  real.on_call = [&](std::string_view name) { uploads += name == "upload"; };
  {
    const HostAccess access(y, column, Use::Write);
    for (const Span run : column) items(y)[run.begin / 8] *= 2;
  }
  add(x, y);
  EXPECT_EQ(uploads, 1);
  EXPECT_EQ(std::pair(y->bytes_to_host(), y->bytes_to_device()), std::pair(800L, 8800L));
  real.on_call = [](std::string_view) {};
  const HostAccess access(y, y->all(), Use::Read);
  for (int t = 0; t < 1000; ++t) EXPECT_EQ(items(y)[t], t % 10 == 1 ? 9 : 6);
}

// The larger size goes through the staging threads, and the smaller through the stream.
TEST_F(Stored, AFailureOfAnyCallGivesTheRightResultOrAnError) {
  for (const int64_t n : {100, 70'000}) {
    for (const auto& [fault, lasts] :
         {std::pair(Fault::Failed, false), {Fault::NoMemory, false}, {Fault::Lost, true}}) {
      int right = 0, doomed = 0;
      for (int calls = 1; doomed <= calls && !HasFailure(); ++doomed) {
        SCOPED_TRACE(doomed);
        calls = 0;
        real.on_call = [&, fault = fault, lasts = lasts](std::string_view) {
          if (calls++ == doomed || (lasts && calls > doomed)) throw Error(fault, "injected");
        };
        right += completes_right(n);
        real.on_call = [](std::string_view) {};
        synchronize(runtime);
      }
      EXPECT_GT(doomed, 10);
      EXPECT_GT(right, lasts ? 1 : doomed / 2);
    }
  }
}

TEST_F(Stored, ArraysThatDoNotFitTravelInPieces) {
  real.free_memory = 600'000;
  const Array x = filled(100'000, 3, nullptr), y = filled(100'000, 0, nullptr);
  x->set_pin(schedule::parse_pin("opencl"));
  add(x, y);
  EXPECT_GT(real.launches, 1);
  expect_all(y, 3);
}

TEST_F(Stored, ThreadsThatShareAnInputLoseNoWrite) {
  const Array x = filled(5000, 3, &gpu());
  std::vector<std::jthread> threads;
  for (int thread = 0; thread < 4; ++thread) {
    threads.emplace_back([&] {
      const Array y = filled(5000, 0, &gpu());
      for (int step = 1; step <= 30; ++step) {
        add(x, y);
        if (step % 3 == 0) expect_all(y, 3 * step);
      }
    });
  }
}

TEST_F(Stored, WithNoPinRepeatedLaunchesRepayAnUpload) {
  const Array x = filled(200'000, 3, nullptr), y = filled(200'000, 0, nullptr);
  int steps = 0;
  for (; steps < 5000 && !y->device(); ++steps) {
    add(x, y, 4);
    runtime.background.wait(60);
  }
  EXPECT_GT(steps, 1);
  EXPECT_EQ(y->device(), &gpu());
  expect_all(y, 3 * steps);
}

TEST_F(Stored, WithNoPinAFewShortLaunchesListNoDevices) {
  const Array x = filled(2000, 3, nullptr), y = filled(2000, 0, nullptr);
  for (int step = 0; step < 50; ++step) add(x, y);
  runtime.background.wait(60);
  EXPECT_EQ(listings, 0);
}

TEST(Failures, ScalarsSettleACheckButDataDoesNot) {
  const auto may_fail = [](const std::string& divisor, double dx) {
    const ir::Region region = ir::parse(R"((region 1
      (var n i64 in) (var dx f64 in) (var t i64) (var v f64) (var d f64)
      (array x view 8 (n) ((i64 8)))
      (for t (i64 0) n (i64 1)
        (load v x (t) (i64 0))
        (set d )" + divisor + R"()
        (guard (eq d (f64 0)) (fail 1))
        (store x (t) (i64 0) (div v d)))))");
    double x[4];
    const cyoffload_slot slots[] = {{.i = 4}, {.f = dx}, {.p = x}};
    return may_fail_with(analysis::analyse(region, slots), slots);
  };
  EXPECT_FALSE(may_fail("(mul dx dx)", 0.1));
  EXPECT_TRUE(may_fail("(mul dx dx)", 1e-200));
  EXPECT_TRUE(may_fail("(mul dx v)", 0.1));
}

TEST(Following, WeighsWhatMustMoveAgainstTheLaunchesToCome) {
  const auto follows = [](const schedule::Streak& streak, double cpu, double device) {
    return follows_data(streak, schedule::kFastCard, 16, cpu, device);
  };
  EXPECT_TRUE(follows({}, 1e-7, 5e-6));
  EXPECT_FALSE(follows({.launches = 1, .newer_on_host = 5e8}, 5e-3, 2e-4));
  EXPECT_TRUE(follows({.launches = 4, .newer_on_host = 5e8}, 5e-3, 2e-4));
  EXPECT_TRUE(follows({.launches = 1, .newer_on_device = 5e8}, 1e-3, 5e-3));
  EXPECT_FALSE(follows({.launches = 9, .newer_on_device = 5e8}, 1e-3, 5e-3));
  EXPECT_FALSE(follows({.launches = 99, .looks = 1, .bytes_seen = 2e7}, 2e-4, 1e-5));
}

}  // namespace
}  // namespace cyoffload::launch
