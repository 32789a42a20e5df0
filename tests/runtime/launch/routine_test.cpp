// Short launches that nothing watches, and jumps out of launches.
#include <setjmp.h>
#include <sys/time.h>
#include <sys/wait.h>

#include <thread>

#include "cpu/coarse_clock.hpp"
#include "launch/cover.hpp"
#include "launches.hpp"

namespace cyoffload::launch {
namespace {

class Unwatched : public Launches {
 protected:
  // Does what a module would, but for the tiny test.
  void call_on(double* from, double* to, int64_t n) {
    cyoffload_slot slots[] = {{.i = n}, {.i = 1}, {.i = n}, {.p = from}, {.p = to}};
    cyoffload_call own{.size = sizeof own, .arguments = slots, .can_raise = 1};
    status = launch(runtime, region, own);
    if (status == CYOFFLOAD_DONE) return;
    cyoffload_task task{.arguments = slots, .end = n};
    cpu_code(&task);
    finish(runtime, own);
  }

  std::vector<double> x = std::vector(4000, 3.0), y = std::vector(4000, 0.0);
};

TEST_F(Unwatched, EveryWayAppliesEachWriteOnce) {
  for (int call = 0; call < 3000; ++call) call_on(x.data(), y.data(), 2000);
  EXPECT_EQ(std::ranges::count(y, 3000 * f(3, 1)), 2000);
}

TEST_F(Unwatched, ARoutineEndsWhenArgumentsOverlapOrAPinBegins) {
  region.pin = "cpu";
  for (int call = 0; call < 200; ++call) {
    call_on(x.data(), y.data(), 1000);
    call_on(x.data(), y.data(), 1000);
    ASSERT_EQ(status, CYOFFLOAD_DONE);
    call_on(y.data(), y.data() + 1, 1000);
    ASSERT_EQ(status, CYOFFLOAD_SERIAL);
    runtime.enter_pin("off", false);
    call_on(x.data(), y.data(), 1000);
    ASSERT_EQ(status, CYOFFLOAD_STOCK);
    runtime.watch.leave_pin();
  }
}

TEST_F(Unwatched, SizesThatKeepChangingGetAPassThatExpires) {
  for (int n = 300; n < 400 && region.pass_until == 0; ++n) call_on(x.data(), y.data(), n);
  EXPECT_GT(region.pass_cycles, 0);
  EXPECT_LT(region.pass_until, cpu::coarse_nanoseconds() + 100'000'000);
}

TEST_F(Unwatched, ACoverHoldsForOtherLengthsButNotForOverlapsOrChecks) {
  const auto slots = [&](int64_t n, int64_t steps, double* to) {
    return std::array<cyoffload_slot, 5>{
        {{.i = n}, {.i = steps}, {.i = n}, {.p = x.data()}, {.p = to}}};
  };
  const auto cover_of = [&](cyoffload_region& module) {
    Loaded& loaded = runtime.load(module);
    const auto first = slots(1000, 1, y.data());
    return Cover::around(loaded, loaded.analyse(first.data())->facts(), first.data());
  };
  std::string ir = kIr;
  const std::string_view check = "(guard (ge t n) (fail 1))";
  cyoffload_region unchecked = region;
  unchecked.ir = ir.erase(ir.find(check), check.size()).c_str();
  EXPECT_FALSE(cover_of(region));

  const auto cover = cover_of(unchecked);
  ASSERT_TRUE(cover);
  EXPECT_TRUE(cover->holds(slots(7, 1, y.data()).data()));
  EXPECT_TRUE(cover->holds(slots(2000, 1, x.data() + 2000).data()));
  EXPECT_FALSE(cover->holds(slots(2001, 1, x.data() + 2000).data()));
  EXPECT_FALSE(cover->holds(slots(1000, 2, y.data()).data()));
  EXPECT_FALSE(cover->holds(slots(64'001, 1, nullptr).data()));
}

sigjmp_buf escape;

void alarm_in(int microseconds) {
  const itimerval once{.it_value = {0, microseconds}};
  setitimer(ITIMER_REAL, &once, nullptr);
}

// A lock left held would hang the next launch, or the other thread's.
TEST_F(Unwatched, AHandlerMayJumpOutAtAnyMoment) {
  call_on(x.data(), y.data(), 4000);
  const pid_t child = fork();  // PoCL's threads would take the signal.
  if (child == 0) {
    signal(SIGALRM, [](int) { siglongjmp(escape, 1); });
    static std::atomic<int> jumps;
    for (jumps = 0; jumps < 3000; ++jumps) {
      if (sigsetjmp(escape, 1) != 0) continue;
      alarm_in(1 + jumps % 97);
      for (int call = 0;; ++call) call_on(x.data(), y.data(), 300 + (jumps % 2 ? call % 3000 : 0));
    }
    std::ranges::fill(y, 0);
    std::jthread([&] { call_on(x.data(), y.data(), 4000); }).join();
    _exit(std::ranges::count(y, f(3, 1)) == 4000 ? 0 : 1);
  }
  int outcome = -1;
  waitpid(child, &outcome, 0);
  EXPECT_EQ(outcome, 0);
}

}  // namespace
}  // namespace cyoffload::launch
