#include "launches.hpp"

namespace cyoffload::launch {
namespace {

class Scopes : public Launches {
 protected:
  Scopes() { add_gpu(); }

  // Makes `rounds` launches in one scope, with the arrays swapped after each, and checks them.
  std::vector<Record> go_round(int64_t n, int rounds, int64_t steps = 1, double repeats = 0) {
    std::vector<double> a(n), b(n, 1);
    std::iota(a.begin(), a.end(), 0);
    cyoffload_scope scope{.raises = raises};
    call.scope = &scope;
    call.repeats = repeats;
    const auto trace = runtime.watch.open_trace(false);
    double *x = a.data(), *y = b.data();
    for (int round = 0; round < rounds; ++round, std::swap(x, y)) {
      cyoffload_slot slots[] = {{.i = n}, {.i = steps}, {.i = n}, {.p = x}, {.p = y}};
      call.arguments = slots;
      EXPECT_EQ(launch(runtime, region, call), CYOFFLOAD_DONE);
    }
    loss = show(&scope, true);
    call.scope = nullptr;
    for (int64_t t = 0; t < n && loss.empty(); t += 1 + n / 1000) {
      double pair[] = {static_cast<double>(t), 1};
      for (int round = 0; round < rounds; ++round) pair[1 - round % 2] += f(pair[round % 2], steps);
      EXPECT_EQ(std::pair(a[t], b[t]), std::pair(pair[0], pair[1])) << "element " << t;
      if (HasFailure()) break;
    }
    return runtime.watch.close_trace(trace);
  }

  void TearDown() override {
    while (pins-- > 0) runtime.watch.leave_pin();
  }

  void pin(std::string_view name) {
    runtime.enter_pin(name, false);
    ++pins;
  }

  int pins = 0;
  bool raises = false;
  std::string loss;
};

TEST_F(Scopes, LaunchesAreQueuedWithoutWaiting) {
  pin("opencl");
  int waits = 0;
  real.on_call = [&](std::string_view name) { waits += name == "wait"; };
  go_round(1000, 100);
  EXPECT_EQ(real.launches, 100);
  EXPECT_EQ(real.uploaded, 2 * 8 * 1000);
  EXPECT_LT(waits, 10);
}

// The arrays come home in several chunks, so some failures find the host half overwritten.
TEST_F(Scopes, AFailureOfAnyCallLeavesEachWriteMadeOnce) {
  pin("opencl");
  go_round(100'000, 3);
  int replays = 0;
  for (int doomed = 0, calls = 1; doomed < calls && !HasFailure(); ++doomed) {
    SCOPED_TRACE(doomed);
    calls = 0;
    real.on_call = [&](std::string_view) {
      if (calls++ == doomed) throw device::Error(device::Fault::Failed, "injected");
    };
    const std::vector<Record> records = go_round(100'000, 3);
    EXPECT_EQ(records.size(), 3);
    replays += says(records.back(), "the CPU ran the last 3 launches again");
  }
  EXPECT_GT(replays, 10);
}

TEST_F(Scopes, LargeArraysComeHomeWithNoCopyUnlessTheModuleCannotRaise) {
  pin("opencl");
  const auto fail_downloads = [&](int first, int count) {
    real.on_call = [=, seen = 0](std::string_view name) mutable {
      if (name == "download" && ++seen > first && seen <= first + count)
        throw device::Error(device::Fault::Failed, "injected");
    };
    const std::vector<Record> records = go_round(2'200'000, 2);
    return says(records.back(), "the CPU ran the last 2 launches again");
  };
  EXPECT_TRUE(fail_downloads(9, 1000));
  EXPECT_EQ(loss, "");
  raises = true;
  EXPECT_FALSE(fail_downloads(9, 1));
  EXPECT_EQ(loss, "");
  fail_downloads(9, 1000);
  EXPECT_NE(loss.find("partly overwritten: injected"), loss.npos);
}

TEST_F(Scopes, ALostDeviceIsAMissForAStrictPin) {
  runtime.enter_pin("opencl", true);
  real.on_call = [&](std::string_view) {
    if (real.launches >= 3) throw device::Error(device::Fault::Lost, "fell off the bus");
  };
  EXPECT_EQ(go_round(1000, 6).back().device, "cpu");
  EXPECT_FALSE(runtime.watch.leave_pin().empty());
}

TEST_F(Scopes, ArraysThatDoNotFitTravelInPieces) {
  pin("opencl");
  real.free_memory = 600'000;
  for (const Record& record : go_round(50'000, 3)) {
    EXPECT_EQ(record.device, "opencl:0");
    EXPECT_EQ(record.bytes_to_host, 8 * 50'000);
  }
}

TEST_F(Scopes, ALaterScopeReusesTheMemory) {
  pin("opencl");
  go_round(1000, 2);
  int allocations = 0;
  real.on_call = [&](std::string_view name) { allocations += name == "allocate"; };
  go_round(1000, 2);
  EXPECT_EQ(allocations, 0);
}

TEST_F(Scopes, WithNoPinALongLoopComesToStay) {
  const auto stayed = [](const Record& record) {
    return record.device == "opencl:0" && record.bytes_to_device + record.bytes_to_host == 0;
  };
  bool any = false;
  for (int tries = 0; tries < 20 && !any; ++tries) {
    any = std::ranges::any_of(go_round(100'000, 8, 20, 1e5), stayed);
    runtime.background.wait(60);
  }
  EXPECT_TRUE(any);
}

TEST_F(Scopes, WithNoPinAShortLoopListsNoDevices) {
  go_round(2000, 20, 1, 20);
  runtime.background.wait(60);
  EXPECT_EQ(listings, 0);
}

}  // namespace
}  // namespace cyoffload::launch
