#include <gtest/gtest.h>

#include "simulation.hpp"

namespace cyoffload::schedule::simulation {
namespace {

Workload workload(int64_t trips, double cycles, double bytes_in, double bytes_out, double cpu,
                  double stock) {
  return {.demand = {.trips = trips,
                     .cycles = cycles,
                     .bytes = bytes_in + bytes_out,
                     .uses_doubles = true,
                     .vector_gain = 3,
                     .threads = 16,
                     .stock_threads = 16},
          .fit = {bytes_in, bytes_out, static_cast<double>(trips)},
          .cpu_seconds = cpu,
          .stock_seconds = stock};
}

// Shaped like real loops on sixteen cores. No time is what the cost model would say.
Workload streaming() { return workload(32 << 20, 2e8, 537e6, 268e6, 0.007, 0.007); }
Workload all_pairs() { return workload(65536, 1.5e11, 1.6e6, 5e5, 0.115, 0.647); }
Workload large_output() {
  Workload result = workload(8192, 1.7e10, 4e6, 537e6, 0.04, 0.228);
  result.fit.parallelism = 8192.0 * 8192;
  return result;
}

Workload scaled(Workload result, double factor) {
  result.demand.cycles *= factor;
  result.cpu_seconds *= factor;
  result.stock_seconds *= factor;
  return result;
}

Workload in_floats(Workload result) {
  result.demand.uses_doubles = false;
  return result;
}

// It is really `slowness` times slower than its figures suggest.
SimulatedGpu gpu(std::string name, Card card, double slowness) {
  return {std::move(name), card, [=](const Workload& work) {
            return slowness * device_seconds(work.demand, card, work.fit);
          }};
}

SimulatedGpu fast_card(double slowness = 1.2) { return gpu("fast", kFastCard, slowness); }
SimulatedGpu weak_doubles() { return gpu("laptop", {5e12, 8e10, 3e8, 2e11, 1e10}, 1.2); }
SimulatedGpu integrated() { return gpu("integrated", {6e11, 4e10, 2e8, 4e10, 2e10}, 1.2); }

double share_at(const std::vector<Outcome>& outcomes, const std::string& where) {
  return 1.0 * std::ranges::count(outcomes, where, &Outcome::where) / outcomes.size();
}

double mean_seconds(const std::vector<Outcome>& outcomes) {
  double total = 0;
  for (const Outcome& outcome : outcomes) total += outcome.seconds;
  return total / outcomes.size();
}

TEST(Plan, AHeavyLoopIsOnTheGpuAsSoonAsThatHasStarted) {
  Machine machine({fast_card()});
  EXPECT_NEAR(machine.launch(all_pairs()).seconds, all_pairs().cpu_seconds, 0.002);
  machine.pass(0.4);
  EXPECT_EQ(machine.launch(all_pairs()).where, "fast");
  EXPECT_GT(share_at(machine.launch_for(5, all_pairs()), "fast"), 0.99);
}

TEST(Plan, AFewCallsReachTheGpuAndNoneFallsBehindStock) {
  for (Workload work : {all_pairs(), large_output()}) {
    work.demand.vector_gain = 5;
    Machine machine({fast_card()});
    EXPECT_LT(machine.launch(work).seconds, 1.05 * work.cpu_seconds);
    for (int call = 0; call < 4; ++call) {
      EXPECT_LT(machine.launch(work).seconds, work.stock_seconds);
    }
    EXPECT_EQ(machine.launch(work).where, "fast");
  }
}

TEST(Plan, NothingWaitsForAModestSaving) {
  Workload work = workload(8191, 1e9, 201e6, 67e6, 0.0095, 0.014);
  work.fit.parallelism = 8191.0 * 8191;
  Machine machine({fast_card()});
  for (const Outcome& outcome : machine.launch_for(2, work)) {
    if (outcome.where == "cpu") {
      EXPECT_LT(outcome.seconds, work.stock_seconds);
    }
  }
  EXPECT_TRUE(machine.touched_a_driver());
}

TEST(Plan, WithNoLeadOverStockNothingWaits) {
  Workload work = large_output();
  work.demand.vector_gain = 1;
  work.stock_seconds = work.cpu_seconds;
  Machine machine({fast_card()});
  for (int call = 0; call < 8; ++call) {
    EXPECT_LT(machine.launch(work).seconds, 1.05 * work.stock_seconds);
  }
  EXPECT_TRUE(machine.working());
}

TEST(Plan, RepeatedSmallSavingsStartTheGpu) {
  const Workload work = scaled(all_pairs(), 0.01);
  Machine machine({fast_card()});
  machine.launch_for(0.7, work);
  EXPECT_EQ(machine.launch(work).where, "fast");
}

TEST(Plan, StreamingStaysOnTheHostEvenWhenItIsSlowThere) {
  Workload faulting_pages = streaming();
  faulting_pages.cpu_seconds = faulting_pages.stock_seconds = 0.1;
  Machine machine({fast_card()});
  machine.launch_for(60, streaming());
  machine.launch_for(60, faulting_pages);
  EXPECT_FALSE(machine.was_listed);
}

TEST(Plan, ScatteredAccessesGoToTheGpuOnlyIfTheyMissTheCache) {
  Workload cached = workload(32 << 20, 2e8, 268e6, 8e6, 0.004, 0.01);
  cached.demand.scattered = true;
  Workload missing = cached;
  missing.cpu_seconds = 0.026;
  missing.stock_seconds = 0.2;
  EXPECT_EQ(share_at(Machine({fast_card()}).launch_for(5, cached), "fast"), 0);
  EXPECT_GT(share_at(Machine({fast_card()}).launch_for(5, missing), "fast"), 0.9);
}

TEST(Plan, AShortScriptTouchesNoDriver) {
  Machine machine({fast_card()});
  machine.launch_for(0.03, scaled(all_pairs(), 0.02));
  machine.pass(10);
  EXPECT_FALSE(machine.touched_a_driver());
}

TEST(Plan, AnOverestimatedLoopTouchesNoDriver) {
  Workload cheap = all_pairs();
  cheap.cpu_seconds = 0.01;
  Machine machine({fast_card()});
  machine.launch(cheap);
  machine.pass(10);
  EXPECT_FALSE(machine.touched_a_driver());
}

TEST(Plan, OneHeldUpLaunchTouchesNoDriver) {
  const Workload work = scaled(all_pairs(), 0.001);
  Workload held_up = work;
  held_up.cpu_seconds = 0.1;
  Machine machine({fast_card()});
  machine.launch(held_up);
  machine.launch(work);
  machine.pass(10);
  EXPECT_FALSE(machine.touched_a_driver());
}

TEST(Plan, ALongFirstCallMovesToTheGpu) {
  const Workload work = scaled(all_pairs(), 100);
  Machine machine({fast_card()});
  const Outcome outcome = machine.launch(work);
  EXPECT_EQ(outcome.where, "fast");
  EXPECT_LT(outcome.seconds, machine.gpus[0].seconds(work) + 0.7);
}

TEST(Plan, AFloatReductionIsNeverCut) {
  for (const double factor : {0.1, 1.0, 100.0}) {
    Workload work = scaled(all_pairs(), factor);
    work.demand.order_matters = true;
    work.stock_seconds = work.cpu_seconds / 2;
    Machine machine({fast_card()});
    for (const Outcome& outcome : machine.launch_for(30, work)) {
      EXPECT_EQ(outcome.parts, 1);
      EXPECT_NE(outcome.where, "stock");
    }
  }
}

TEST(Plan, ALongLaunchThatCannotMoveWaitsForTheGpu) {
  Workload work = scaled(all_pairs(), 100);
  work.demand.order_matters = true;
  EXPECT_EQ(Machine({fast_card()}).launch(work).where, "fast");
}

TEST(Plan, WorkThatDependsOnDataIsTimed) {
  // The model sees a thousandth of the work, and the first rows are nearly free.
  Workload work = workload(100'000, 1e8, 0, 4e5, 5, 20);
  work.demand.depends_on_data = work.demand.uneven = true;
  work.work_before = [](double share) { return share * share * share; };
  SimulatedGpu card = fast_card();
  card.seconds = [](const Workload&) { return 0.1; };
  Machine machine({card});
  const Outcome first = machine.launch(work);
  EXPECT_EQ(first.where, "fast");
  EXPECT_LT(first.seconds, 1.5);
  EXPECT_LT(mean_seconds(machine.launch_for(30, work)), 0.11);
}

TEST(Plan, WeakDoublesGetOnlyFloats) {
  Machine for_doubles({weak_doubles()}), for_floats({weak_doubles()});
  for_doubles.launch_for(60, all_pairs());
  EXPECT_FALSE(for_doubles.touched_a_driver());
  EXPECT_GT(share_at(for_floats.launch_for(10, in_floats(all_pairs())), "laptop"), 0.95);
}

TEST(Plan, AnIntegratedGpuBeatsFewCoresButNotMany) {
  Workload on_two_cores = in_floats(all_pairs());
  on_two_cores.demand.threads = on_two_cores.demand.stock_threads = 2;
  on_two_cores.cpu_seconds *= 8;
  on_two_cores.stock_seconds *= 8;
  EXPECT_GT(share_at(Machine({integrated()}).launch_for(60, on_two_cores), "integrated"), 0.95);
  EXPECT_EQ(share_at(Machine({integrated()}).launch_for(60, in_floats(all_pairs())), "integrated"),
            0);
}

TEST(Plan, TheBetterOfTwoCardsIsTheOnlyOneStarted) {
  Machine machine({weak_doubles(), fast_card()});
  EXPECT_GT(share_at(machine.launch_for(10, in_floats(all_pairs())), "fast"), 0.98);
  EXPECT_FALSE(machine.gpus[0].started);
}

TEST(Plan, ASecondCardTakesOverFromABusyOne) {
  Machine machine({fast_card(5), gpu("idle", kFastCard, 1.2)});
  machine.launch_for(5, all_pairs());
  EXPECT_GT(share_at(machine.launch_for(10, all_pairs()), "idle"), 0.98);
}

TEST(Plan, ABusyCardIsLeftAndLaterTakenBack) {
  Machine machine({fast_card()});
  machine.launch_for(2, all_pairs());
  machine.gpus[0].seconds = fast_card(20).seconds;
  machine.launch_for(1, all_pairs());
  EXPECT_LT(mean_seconds(machine.launch_for(100, all_pairs())), 1.05 * all_pairs().cpu_seconds);
  machine.gpus[0].seconds = fast_card().seconds;
  machine.launch_for(20, all_pairs());
  EXPECT_EQ(machine.launch(all_pairs()).where, "fast");
}

TEST(Plan, AHostThatWasHeldUpTakesItsLoopBack) {
  const Workload work = scaled(all_pairs(), 0.01);
  Workload held_up = work;
  held_up.cpu_seconds *= 30;
  Machine machine({fast_card(15)});
  ASSERT_GT(share_at(machine.launch_for(5, held_up), "fast"), 0.7);
  machine.launch_for(30, work);
  EXPECT_GT(share_at(machine.launch_for(1, work), "cpu"), 0.9);
}

TEST(Plan, OneSlowLaunchDoesNotLoseTheCard) {
  Machine machine({fast_card()});
  machine.launch_for(2, all_pairs());
  machine.gpus[0].seconds = fast_card(100).seconds;
  machine.launch(all_pairs());
  machine.gpus[0].seconds = fast_card().seconds;
  EXPECT_EQ(machine.launch(all_pairs()).where, "fast");
}

TEST(Plan, HistorySparesAStartThatDidNotPay) {
  Machine first({fast_card(20)}), second({fast_card(20)});
  first.launch_for(5, all_pairs());
  ASSERT_TRUE(first.touched_a_driver());
  second.experience.recall(first.experience.to_text());
  second.launch_for(0.5, all_pairs());
  EXPECT_FALSE(second.touched_a_driver());
}

// Three regions have each run until the card was measured.
Machine& calibrate(Machine& machine, const Workload& work) {
  for (const double factor : {1, 2, 4}) {
    machine.launch_for(20, scaled(work, factor));
    machine.change_region();
  }
  return machine;
}

TEST(Plan, ASlowLinkLearnedOnceSparesNewRegionsAStart) {
  SimulatedGpu card = fast_card();
  card.seconds = [](const Workload& work) {
    Card real = kFastCard;
    real.transfer_bytes /= 10;
    return device_seconds(work.demand, real, work.fit);
  };
  Machine first({card}), uninformed({card}), informed({card});
  informed.calibration.recall(calibrate(first, large_output()).calibration.to_text());
  uninformed.launch_for(0.5, large_output());
  informed.launch_for(0.5, large_output());
  EXPECT_TRUE(uninformed.touched_a_driver());
  EXPECT_FALSE(informed.touched_a_driver());
  // It says nothing against a loop that moves little.
  informed.change_region();
  informed.launch_for(1, all_pairs());
  EXPECT_EQ(informed.launch(all_pairs()).where, "fast");
}

TEST(Plan, ACardThatBeatsItsFiguresGetsNewRegionsAtOnce) {
  Workload close = in_floats(all_pairs());
  close.cpu_seconds = 0.7 * weak_doubles().seconds(close);
  const SimulatedGpu card = gpu("fast", weak_doubles().card, 0.3);
  Machine first({card}), uninformed({card}), informed({card});
  informed.calibration.recall(calibrate(first, in_floats(all_pairs())).calibration.to_text());
  EXPECT_EQ(share_at(uninformed.launch_for(2, close), "fast"), 0);
  EXPECT_GT(share_at(informed.launch_for(2, close), "fast"), 0.8);
}

TEST(Plan, FittingEverNewSizesToAnUnwillingGpuCostsLittle) {
  const Workload work = scaled(all_pairs(), 0.02);
  Machine machine({fast_card()});
  machine.gpus[0].refuses = true;
  for (int call = 0; call < 1000; ++call) {
    machine.gpus[0].fitted = false;
    Workload alone = work;
    alone.demand.order_matters = true;
    machine.launch(alone);
  }
  EXPECT_TRUE(machine.was_listed);
  EXPECT_LT(machine.now, 1.03 * 1000 * work.cpu_seconds);
}

TEST(Plan, TheOriginalLoopWinsWhereItIsFaster) {
  for (const int threads : {1, 16}) {
    Workload work = scaled(all_pairs(), 0.01);
    work.demand.threads = work.demand.stock_threads = threads;
    work.stock_seconds = 0.7 * work.cpu_seconds;
    Machine machine({});
    machine.launch_for(1, work);
    EXPECT_LT(mean_seconds(machine.launch_for(1, work)), 1.05 * work.stock_seconds);
  }
}

TEST(Plan, WithNoGpuALaunchIsNeverCut) {
  Workload work = scaled(all_pairs(), 100);
  work.demand.depends_on_data = work.demand.uneven = true;
  EXPECT_EQ(Machine({}).launch(work).parts, 1);
}

TEST(Plan, OnceWarmEverySizeIsWithinATenthOfTheBest) {
  for (const SimulatedGpu& card : {fast_card(0.8), fast_card(3), weak_doubles(), integrated()}) {
    for (double factor = 1e-3; factor < 100; factor *= 3) {
      const Workload work = in_floats(scaled(all_pairs(), factor));
      Machine machine({card});
      const double period = 3 + 200 * work.cpu_seconds;
      EXPECT_LT(mean_seconds(machine.launch_for(period, work)), 1.05 * work.stock_seconds);
      EXPECT_LT(mean_seconds(machine.launch_for(period, work)),
                1.1 * std::min(work.cpu_seconds, card.seconds(work)))
          << card.name << " at " << factor;
    }
  }
}

}  // namespace
}  // namespace cyoffload::schedule::simulation
