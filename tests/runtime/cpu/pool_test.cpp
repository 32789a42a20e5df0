#include "cpu/pool.hpp"

#include <gtest/gtest.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/wait.h>

#include <algorithm>
#include <fstream>
#include <thread>
#include <vector>

#include "cpu/processors.hpp"
#include "cpu/signals.hpp"

namespace cyoffload::cpu {
namespace {

using namespace std::chrono_literals;

bool each_runs_once(Pool& pool, int count, int threads, cyoffload_team team = nullptr) {
  std::vector<std::atomic<int>> runs(count);
  pool.for_each(
      count, threads, [&](int64_t index, int) { ++runs[index]; }, team);
  return std::ranges::all_of(runs, [](const auto& times) { return times == 1; });
}

// Tasks that sleep leave time for every worker to arrive, however busy the machine is.
int run_slowly(Pool& pool, int threads, const Pool::Task& task, cyoffload_team team = nullptr) {
  const auto slow_task = [&](int64_t index, int thread) {
    task(index, thread);
    std::this_thread::sleep_for(2ms);
  };
  return pool.for_each(100, threads, slow_task, team);
}

void do_nothing(int64_t, int) {}

int team_runs = 0;
void team(int32_t threads, void (*body)(void*, int32_t), void* context) {
  ++team_runs;
  std::vector<std::jthread> others;
  for (int thread = 1; thread < threads; ++thread) others.emplace_back(body, context, thread);
  body(context, 0);
}

bool succeeds_in_child(const std::function<bool()>& test) {
  const pid_t child = fork();
  if (child == 0) _exit(test() ? 0 : 1);
  int status = -1;
  waitpid(child, &status, 0);
  return status == 0;
}

TEST(Pool, RunsEachIndexOnce) {
  Pool pool;
  for (int count = 0; count < 300; ++count) ASSERT_TRUE(each_runs_once(pool, count, count % 5));
}

TEST(Pool, UsesTheThreadsThatItMay) {
  Pool pool;
  EXPECT_EQ(run_slowly(pool, 2, do_nothing), std::min(2, pool.limit()));
  pool.set_limit(1);
  EXPECT_EQ(run_slowly(pool, 2, do_nothing), 1);
}

TEST(Pool, ServesManyCallersAndNestedCalls) {
  Pool pool;
  std::vector<std::jthread> callers;
  for (int caller = 0; caller < 16; ++caller) {
    callers.emplace_back([&] {
      pool.for_each(50, 4, [&](int64_t, int) { EXPECT_TRUE(each_runs_once(pool, 40, 4)); });
    });
  }
}

TEST(Pool, RethrowsAndCarriesOn) {
  Pool pool;
  const auto fail = [](int64_t index, int) {
    if (index == 70) throw std::runtime_error("task");
  };
  EXPECT_THROW(run_slowly(pool, 2, fail), std::runtime_error);
  EXPECT_TRUE(each_runs_once(pool, 100, 2));
}

TEST(Pool, BorrowsATeamButNotAfterFork) {
  Pool pool;
  team_runs = 0;
  EXPECT_TRUE(each_runs_once(pool, 100, 2, team));
  EXPECT_EQ(team_runs, pool.limit() > 1);
  run_slowly(pool, 2, do_nothing);
  EXPECT_TRUE(succeeds_in_child([&] {
    team_runs = 0;
    return run_slowly(pool, 2, do_nothing, team) == std::min(2, pool.limit()) && team_runs == 0;
  }));
}

TEST(Pool, KeepsATeamAtOneSizeAndCopesWithASmallerOne) {
  static int size = 0;
  const auto lone = [](int32_t threads, void (*body)(void*, int32_t), void* context) {
    size = threads;
    body(context, 0);
  };
  Pool pool;
  EXPECT_TRUE(each_runs_once(pool, 2, 2, lone));
  EXPECT_EQ(size, pool.limit() > 1 ? pool.limit() : 0);
}

TEST(Pool, ObeysTheEnvironmentAndAffinity) {
  Pool pool;
  EXPECT_TRUE(succeeds_in_child([&] {
    setenv("OMP_NUM_THREADS", "1,4", 1);
    return pool.limit() == 1;
  }));
  EXPECT_TRUE(succeeds_in_child([&] {
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    sched_setaffinity(0, sizeof one, &one);
    return pool.limit() == 1;
  }));
}

TEST(Pool, WorkersBlockSignals) {
  Pool pool;
  run_slowly(pool, 2, [](int64_t, int thread) {
    sigset_t blocked;
    pthread_sigmask(SIG_BLOCK, nullptr, &blocked);
    EXPECT_EQ(sigismember(&blocked, SIGTERM), thread != 0);
  });
}

sigjmp_buf escape;

TEST(Pool, NothingRunsAfterAHandlerJumpsOut) {
  EXPECT_TRUE(succeeds_in_child([] {
    static Pool pool;
    static std::atomic<int> begun = 0;
    signal(SIGINT, [](int) { siglongjmp(escape, 1); });
    if (sigsetjmp(escape, 1) == 0) {
      const BlockedSignals launch(BlockedSignals::BetweenSteps);
      run_slowly(pool, 2, [](int64_t, int) {
        if (++begun == 5) kill(getpid(), SIGINT);
      });
    }
    const int at_the_jump = begun;
    std::this_thread::sleep_for(20ms);
    return at_the_jump < 100 && begun == at_the_jump && each_runs_once(pool, 100, 2);
  }));
}

TEST(Pool, FinishesAfterAHandlerReturns) {
  EXPECT_TRUE(succeeds_in_child([] {
    Pool pool;
    std::atomic<int> begun = 0;
    signal(SIGALRM, [](int) {});
    run_slowly(pool, 2, [&](int64_t, int) {
      if (++begun == 5) kill(getpid(), SIGALRM);
    });
    return begun == 100;
  }));
}

TEST(Quota, IsTheTightestOfTheGroupsAbove) {
  const std::filesystem::path root = testing::TempDir() + "quota" + std::to_string(getpid());
  const auto write = [&](const char* name, const char* text) {
    create_directories((root / name).parent_path());
    std::ofstream(root / name) << text;
  };
  write("proc/self/cgroup", "0::/job/step\n");
  write("sys/fs/cgroup/job/step/cpu.max", "max 100000\n");
  EXPECT_EQ(quota(root), std::nullopt);
  write("sys/fs/cgroup/job/cpu.max", "250000 100000\n");
  EXPECT_EQ(quota(root), 3);
  write("proc/self/cgroup", "5:cpuset:/\n4:cpu,cpuacct:/docker/1\n");
  write("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "200000\n");
  write("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us", "100000\n");
  EXPECT_EQ(quota(root), 2);
  remove_all(root);
}

}  // namespace
}  // namespace cyoffload::cpu
