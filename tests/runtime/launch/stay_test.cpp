#include "schedule/stay.hpp"

#include <gtest/gtest.h>

#include "simulation.hpp"

namespace cyoffload::schedule::simulation {
namespace {

// A stencil over 256 MiB, which takes a millisecond a round on sixteen cores.
Stay stencil(double rounds) {
  return {.round = {.trips = 4096, .cycles = 1.5e8, .bytes = 268e6, .threads = 16},
          .rounds = rounds,
          .apart_seconds = 1e-3,
          .bytes = 268e6,
          .bytes_written = 268e6};
}

class Stays : public ::testing::Test {
 protected:
  // Whether the scope ran on the GPU, which is really that much slower than its figures suggest.
  bool run(const Stay& stay, double slowness = 1) {
    const Estimator estimator(machine.experience, stay.round);
    const Choice choice = choose_stay(stay, estimator, machine);
    if (choice.gpu < 0) {
      machine.pass(stay.rounds * stay.apart_seconds);
      estimator.learn(estimator.on_cpu(), stay.round.trips, stay.rounds * stay.apart_seconds);
      return false;
    }
    const double seconds = slowness * stay.terms(kFastCard, choice.parallelism).seconds();
    learn_stay(stay, estimator, machine.listed()->front(), choice.parallelism, seconds, false);
    machine.pass(seconds);
    return true;
  }

  int count_on_gpu(int runs, const Stay& stay, double slowness = 1) {
    int count = 0;
    while (runs-- > 0) count += run(stay, slowness);
    return count;
  }

  void SetUp() override { machine.latest.fit.parallelism = 4096.0 * 4096; }

  Machine machine{{{"fast", kFastCard}}};
};

TEST_F(Stays, ManyRoundsMoveOnceTheGpuHasStarted) {
  EXPECT_FALSE(run(stencil(100)));
  count_on_gpu(4, stencil(100));
  EXPECT_EQ(count_on_gpu(20, stencil(100)), 20);
  EXPECT_FALSE(run(stencil(5)));
}

TEST_F(Stays, FewRoundsStartNoDriver) {
  EXPECT_EQ(count_on_gpu(100, stencil(5)), 0);
  EXPECT_FALSE(machine.touched_a_driver());
}

TEST_F(Stays, ABusyGpuIsLeftAndLaterTriedAgain) {
  EXPECT_LE(count_on_gpu(100, stencil(100), 8), 4);
  count_on_gpu(200, stencil(100));
  EXPECT_EQ(count_on_gpu(20, stencil(100)), 20);
}

}  // namespace
}  // namespace cyoffload::schedule::simulation
