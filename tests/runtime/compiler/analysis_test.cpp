#include <gtest/gtest.h>

#include <random>
#include <set>

#include "analysis/precision.hpp"
#include "analysis/work.hpp"
#include "ir/evaluate.hpp"
#include "sample.hpp"

namespace cyoffload::testing {
namespace {

using analysis::Sharing;
using analysis::Verdict;
using enum Verdict;

const std::string kShift = "(load x a ((add i c)) #0) (store a (i) #0 x)";
const std::string kCopy = "(load x a (i) #0) (store b (i) #0 x)";
const std::string kOne = " (cast f64 i))";

Verdict at_build(const std::string& body) {
  const ir::Region region = transform::prepare(ir::parse(region_text(body)));
  return analysis::analyse(region).finding.verdict;
}

TEST(Dependence, FollowsTheArguments) {
  EXPECT_EQ(at_build(kShift), AtLaunch);
  EXPECT_EQ(Launch(kShift, {{"c", 0}}).verdict(), Independent);
  EXPECT_EQ(Launch(kShift, {{"c", 99}}).verdict(), Dependent);
  EXPECT_EQ(Launch(kShift, {{"c", 100}}).verdict(), Independent);
}

TEST(Dependence, IsKnownAtBuildTimeForAConstantDistance) {
  EXPECT_EQ(at_build("(load x a (i) #0) (store a ((add i #1)) #0 x)"), Dependent);
}

TEST(Dependence, SeesOverlappingArguments) {
  EXPECT_EQ(Launch(kCopy, {{"a", 4096}, {"b", 4096}}).verdict(), Independent);
  EXPECT_EQ(Launch(kCopy, {{"a", 4096}, {"b", 4104}}).verdict(), Dependent);
  EXPECT_EQ(Launch(kCopy, {{"a", 4096}, {"b", 4100}}).verdict(), Dependent);
  const Launch interleaved(kCopy, {{"a", 4096}, {"b", 4104}, {"step", 16}});
  EXPECT_EQ(interleaved.verdict(), Independent);
  EXPECT_FALSE(interleaved.facts.arrays[0].aliased);
}

TEST(Dependence, SeesAZeroStride) { EXPECT_EQ(Launch(kCopy, {{"step", 0}}).verdict(), Dependent); }

TEST(Dependence, UnderstandsFlattenedIndexes) {
  const auto flattened = [](const std::string& index) {
    return "(for j #0 c #1 (store p () (mul #8 " + index + ")" + kOne + ")";
  };
  EXPECT_EQ(Launch(flattened("(add (mul i c) j)")).verdict(), Independent);
  EXPECT_EQ(Launch(flattened("(add (mul j n) i)")).verdict(), Independent);
  EXPECT_EQ(Launch(flattened("(add (mul i #9) j)")).verdict(), Dependent);
  EXPECT_EQ(Launch("(store m ((div i c) (rem i c)) #0" + kOne).verdict(), Independent);
}

TEST(Dependence, UnderstandsTriangles) {
  const std::string both = " n #1 (store m (i j) #0" + kOne + " (store m (j i) #0" + kOne + ")";
  EXPECT_EQ(Launch("(for j i" + both).verdict(), Independent);
  EXPECT_EQ(Launch("(for j #0" + both).verdict(), Dependent);
}

TEST(Dependence, DoesNotTrustAnUncheckedIndexPastItsRow) {
  const std::string body = "(for j #0 c #1 (store m (i j) #0" + kOne + ")";
  EXPECT_EQ(Launch(body, {{"c", 100}}).verdict(), Independent);
  EXPECT_EQ(Launch(body, {{"c", 101}}).verdict(), Dependent);
}

TEST(Dependence, SeesANarrowIndexWrap) {
  const std::string body = "(store a ((cast i64 (cast u8 i))) #0" + kOne;
  EXPECT_EQ(Launch(body, {{"n", 256}}).verdict(), Independent);
  EXPECT_NE(Launch(body, {{"n", 257}}).verdict(), Independent);
}

TEST(Dependence, LeavesIndexesFromDataUndecided) {
  const std::string body = "(load q index (i) #0) (load x a (q) #0) (store a (i) #0 x)";
  EXPECT_EQ(Launch(body).verdict(), Undecided);
  EXPECT_EQ(Launch(body, {}, "(option independent)").verdict(), Independent);
}

TEST(Dependence, SeesAVariableFromAnEarlierIteration) {
  const std::string use = " ((set y (cast f64 i))) ()) (store b (i) #0 y)";
  EXPECT_EQ(Launch("(load q index (i) #0) (if (gt q #0)" + use).verdict(), Dependent);
  EXPECT_EQ(Launch("(if (gt c #0)" + use, {{"c", 1}}).verdict(), Independent);
}

// Checks the verdict on random affine accesses against what running them would touch.
TEST(Dependence, AgreesWithEnumeration) {
  std::mt19937 random(1);
  const auto pick = [&](int low, int high) {
    return std::uniform_int_distribution(low, high)(random);
  };
  int independent = 0;
  for (int round = 0; round < 2000; ++round) {
    const int trips = pick(2, 6);
    const int inner = pick(1, 4);
    const int form[2][3] = {{pick(-8, 8), pick(-4, 4), pick(0, 9)},
                            {pick(-8, 8), pick(-4, 4), pick(0, 9)}};
    const auto place = [&](const int* f) {
      return " p () (mul #8 (add (add (mul i #" + std::to_string(f[0]) + ") (mul j #" +
             std::to_string(f[1]) + ")) #" + std::to_string(f[2]) + "))";
    };
    std::map<int, std::set<int>> writers;
    std::map<int, std::set<int>> users;
    for (int i = 0; i < trips; ++i) {
      for (int j = 0; j < inner; ++j) {
        writers[form[0][0] * i + form[0][1] * j + form[0][2]].insert(i);
        for (const int* f : {form[0], form[1]}) users[f[0] * i + f[1] * j + f[2]].insert(i);
      }
    }
    const bool conflict = std::ranges::any_of(
        writers, [&](const auto& entry) { return users[entry.first].size() > 1; });
    const std::string body =
        "(for j #0 c #1 (load x" + place(form[1]) + ") (store" + place(form[0]) + " x))";
    const bool separate =
        Launch(body, {{"n", trips}, {"c", inner}}).sharing("p") == Sharing::Separate;
    ASSERT_FALSE(separate && conflict) << body << " " << trips << " " << inner;
    independent += separate ? 1 : 0;
  }
  EXPECT_GT(independent, 200);
}

TEST(Sharing, UpdatesAccumulateOnlyIfTheyCommute) {
  const std::string bin = "(load q index (i) #0) (update add f64 a (q) #0 (f64 1))";
  EXPECT_EQ(Launch(bin).sharing("a"), Sharing::Accumulated);
  EXPECT_EQ(Launch(bin + " (update mul f64 a (q) #0 (f64 2))").sharing("a"), Sharing::Conflicting);
  EXPECT_EQ(Launch("(update add i64 a (#0) #0 (f64 0.5))").sharing("a"), Sharing::Conflicting);
}

TEST(Sharing, ScratchMustBeWrittenBeforeItIsRead) {
  const auto scratch = [](const std::string& read_to) {
    return Launch("(for j #0 c #1 (store tmp () (mul j #8)" + kOne + ") (for k #0 " + read_to +
                  " #1 (load x tmp () (mul k #8)) (update add f64 a (i) #0 x))")
        .sharing("tmp");
  };
  EXPECT_EQ(scratch("c"), Sharing::Scratch);
  EXPECT_EQ(scratch("(add c #1)"), Sharing::Conflicting);
}

TEST(Sharing, ScratchMayHoldARecurrence) {
  const std::string rest =
      " (for j #1 c #1 (load x tmp () (mul (sub j #1) #8)) (store tmp () (mul j #8) x)"
      " (update add f64 a (i) #0 x))";
  EXPECT_EQ(Launch("(store tmp () #0" + kOne + rest).sharing("tmp"), Sharing::Scratch);
  EXPECT_EQ(Launch(rest).sharing("tmp"), Sharing::Conflicting);
}

TEST(Sharing, ALoopThatBreaksCoversNothing) {
  EXPECT_EQ(Launch("(block 1 (for j #0 c #1 (load q index (j) #0) (if (gt q i) ((exit 1)) ())"
                   " (store tmp () (mul j #8)" +
                   kOne + ")) (load x tmp () #16) (store a (i) #0 x)")
                .sharing("tmp"),
            Sharing::Conflicting);
}

TEST(InnerLoops, AreIndependentUnlessTheySum) {
  const auto verdict = [](const std::string& body) {
    const Launch launch(body);
    return independence(launch.facts, launch.region.loop().body[0]);
  };
  EXPECT_EQ(verdict("(for j #0 c #1 (store m (i j) #0" + kOne + ")"), Independent);
  EXPECT_EQ(verdict("(for j #0 c #1 (update add f64 a (i) #0" + kOne + ")"), Dependent);
}

TEST(Facts, StillHoldForArraysElsewhereButNotOverlapping) {
  const Launch launch(kCopy);
  EXPECT_TRUE(still_hold(launch.facts, launch.arguments({{"a", 1 << 20}, {"b", 1 << 21}}).data()));
  EXPECT_FALSE(still_hold(launch.facts, launch.arguments({{"a", 4096}, {"b", 4104}}).data()));
  EXPECT_FALSE(still_hold(launch.facts, launch.arguments({{"n", 101}}).data()));
}

TEST(Precision, FollowsLibmResultsToDecisions) {
  const auto sensitive = [](const std::string& use) {
    const std::string start = "(load x a (i) #0) (set y (call log x)) (store b (i) #0 y) ";
    return !analysis::needs_host_math(ir::parse(region_text(start + use))).empty();
  };
  EXPECT_FALSE(sensitive(""));
  EXPECT_FALSE(sensitive("(set y x) (set q (cast i64 y))"));
  EXPECT_TRUE(sensitive("(set q (cast i64 (mul y y)))"));
  EXPECT_TRUE(sensitive("(load x b (i) #0) (set x (call floor x))"));
}

TEST(Work, GrowsWithInnerLoops) {
  const auto cycles = [](int64_t inner) {
    const Launch launch("(for j #0 c #1 (store m (i j) #0" + kOne + ")", {{"c", inner}});
    return ir::evaluate(analysis::estimate_work(launch.region).cycles, launch.facts.values).f;
  };
  EXPECT_NEAR(cycles(100) / cycles(10), 10, 1);
}

}  // namespace
}  // namespace cyoffload::testing
