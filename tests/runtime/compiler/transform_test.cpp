#include <gtest/gtest.h>

#include <sstream>

#include "compile/kernel.hpp"
#include "sample.hpp"
#include "transform/carry.hpp"
#include "transform/promote.hpp"
#include "transform/slice.hpp"
#include "transform/speculate.hpp"

namespace cyoffload::testing {
namespace {

// On one line, with constants written as `region_text` takes them.
std::string brief(const ir::Region& region, const ir::Block& block) {
  std::istringstream words(to_text(region, block));
  std::string text;
  for (std::string word; words >> word;) {
    if (!text.empty() && text.back() != '(') text += ' ';
    if (word.ends_with("(i64")) {
      text += word.substr(0, word.size() - 4) + "#";
      words >> word;
      word.erase(word.find(')'), 1);
    }
    text += word;
  }
  return text;
}

std::string body_of(const ir::Region& region) { return brief(region, region.loop().body); }

TEST(Prepare, TurnsContinueIntoABranchAndDropsTemporaries) {
  EXPECT_EQ(body_of(Launch("(block 1 (set q i) (load x a (q) #0) (if (lt x (f64 0)) ((exit 1)) ())"
                           " (set y (neg x)) (store b (q) #0 y))")
                        .region),
            "(load x a (i) #0) (if (not (lt x (f64 0))) ((store b (i) #0 (neg x))) ())");
}

TEST(Prepare, SolvesInductions) {
  EXPECT_EQ(
      body_of(Launch("(set q #0) (for j #0 c #1 (store m (i q) #0 (f64 1)) (set q (add q #2)))")
                  .region),
      "(for j #0 c #1 (set q (mul j #2)) (store m (i q) #0 (f64 1)))");
}

TEST(Prepare, ReordersAFloatSumOnlyWhenPrangeAllowsIt) {
  const std::string sum = "(load x a (i) #0) (set s (add s x))";
  const Launch reduction(sum, {}, "(var s f64 out reorder)");
  EXPECT_EQ(reduction.verdict(), analysis::Verdict::Independent);
  EXPECT_EQ(brief(reduction.region, reduction.region.merge), "(set s (add s s.incoming))");
  EXPECT_EQ(Launch(sum, {}, "(var s f64 out)").verdict(), analysis::Verdict::Dependent);
  EXPECT_EQ(Launch(sum + " (store b (i) #0 s)", {}, "(var s f64 out reorder)").verdict(),
            analysis::Verdict::Dependent);
}

TEST(Prepare, StampsARunningMaximum) {
  const Launch best("(load x a (i) #0) (if (gt x s) ((set s x) (set at i)) ())", {},
                    "(var s f64 out) (var at i64 out)");
  EXPECT_EQ(best.verdict(), analysis::Verdict::Independent);
  EXPECT_EQ(body_of(best.region),
            "(load x a (i) #0) (if (gt x s) ((set s x) (set s.stamp i) (set at i)) ())");
}

TEST(Speculate, DropsGuardsThatALaunchCanDisproveAndWidensIndexes) {
  const std::string body =
      "(set e (add (cast i32 i) (i32 1))) (guard (ge (cast i64 e) length) (fail 1))"
      " (load q index ((cast i64 e)) #0) (guard (ge q length) (fail 2)) (store a (q) #0 (f64 1))";
  const Launch launch(body, {}, "(var e i32)");
  analysis::Assumptions assumed;
  EXPECT_EQ(body_of(transform::speculate(launch.region, analysis::analyse(launch.region), assumed)),
            "(set e.6 (add i #1)) (load q index (e.6) #0) (guard (ge q length) (fail 2)) (store a "
            "(q) #0 (f64 1))");
  assumed = analysis::parse_assumptions(to_text(assumed));
  EXPECT_TRUE(hold(assumed, launch.facts));
  EXPECT_FALSE(hold(assumed, Launch(body, {{"n", 1000}}, "(var e i32)").facts));
}

TEST(Promote, KeepsAnAccumulatorInAVariable) {
  const Launch launch("(for j #0 c #1 (load x b (j) #0) (update add f64 a (i) #0 x))");
  analysis::Assumptions assumed;
  EXPECT_EQ(body_of(transform::promote_elements(launch.region, launch.facts, assumed)),
            "(if (lt #0 c) ((load a a (i) #0) (for j #0 c #1 (load x b (j) #0) (set a (add a x))) "
            "(store a (i) #0 a)) ())");
  EXPECT_TRUE(assumed.unaliased);
}

TEST(Carry, PassesOnOnlyWhatThePreviousIterationStored) {
  const auto carried = [](const std::string& body) {
    const Launch launch("(for j #1 c #1 " + body + ")");
    analysis::Assumptions assumed;
    const auto region = transform::carry_stored_values(launch.region, launch.facts, assumed);
    return body_of(region) == body_of(launch.region) ? "" : body_of(region);
  };
  EXPECT_EQ(carried("(load x a ((sub j #1)) #0) (store a (j) #0 (mul x x))"),
            "(if (lt #1 c) ((load a a (#0) #0) (for j #1 c #1 (set x a) (set a (mul x x)) "
            "(store a (j) #0 a))) ())");
  EXPECT_EQ(carried("(load x a ((sub j #2)) #0) (store a (j) #0 x)"), "");
  EXPECT_EQ(carried("(load x a ((sub j #1)) #0) (store a (j) #0 x) (store a (i) #0 x)"), "");
  EXPECT_EQ(carried("(guard (eq j n) (fail 1)) (load x a ((sub j #1)) #0) (store a (j) #0 x)"), "");
}

TEST(Slice, KeepsOnlyWhatDecidesThePlaces) {
  const Launch scatter("(load q index (i) #0) (load x b (i) #0) (store a (q) #0 (call exp x))");
  EXPECT_EQ(body_of(transform::slice(scatter.region, {scatter.array("a")}).value()),
            "(load q index (i) #0) (store a (q) #0 (f64 1))");
  const Launch chase("(load q index (i) #0) (store index (q) #0 i)");
  EXPECT_FALSE(transform::slice(chase.region, {chase.array("index")}));
}

TEST(Shape, OfAPieceFitsTheRoomOfItsLaunch) {
  compile::Kernel kernel{.max_groups = 1024};
  kernel.axes[0] = {.trips = 200'000, .group_size = 64, .per_group = 64};
  kernel.axes[1] = {.is_region_loop = true};
  const int64_t room = kernel.shape(0, 200'000).group_count();
  int64_t unlimited = 0;
  for (int64_t end = 1; end < 200'000; end += 997) {
    unlimited = std::max(unlimited, kernel.shape(0, end).group_count());
    EXPECT_LE(kernel.shape(0, end, room).group_count(), room);
  }
  EXPECT_GT(unlimited, room);
}

}  // namespace
}  // namespace cyoffload::testing
