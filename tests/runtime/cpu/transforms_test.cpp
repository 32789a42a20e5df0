// The IR before and after each transform that leads up to widening, and after widening itself.
#include <gtest/gtest.h>

#include <sstream>

#include "analysis/liveness.hpp"
#include "ir/text.hpp"
#include "transform/leaders.hpp"
#include "transform/loops.hpp"
#include "transform/simd/bit_counts.hpp"
#include "transform/simd/checks.hpp"
#include "transform/simd/extrema.hpp"
#include "transform/simd/interchange.hpp"
#include "transform/simd/interior.hpp"
#include "transform/simd/jam.hpp"
#include "transform/simd/join_stores.hpp"
#include "transform/simd/lane_scratch.hpp"
#include "transform/simd/live_ranges.hpp"
#include "transform/simd/pack.hpp"
#include "transform/simd/shapes.hpp"
#include "transform/simd/short_rows.hpp"
#include "transform/simd/spread.hpp"
#include "transform/simd/widen.hpp"

namespace cyoffload::transform {
namespace {

using namespace ir;

// The region's own loop is statement 0, and counts `i`.
Region region_with(const std::string& body) {
  return parse(
      "(region 1 (var n i64 in) (var row i64 in) (var i i64) (var j i64) (var k i64) (var c i64)"
      "(var x f64) (var s f64) (array a view 8 (n n) (row (i64 8)))"
      "(array out view 8 (n n) (row (i64 8))) (for i (i64 0) n (i64 1) " +
      body + "))");
}

std::string words(const std::string& text) {
  std::istringstream stream(text);
  std::string result;
  for (std::string word; stream >> word;) result += word + " ";
  return result;
}

void expect_body(Region region, const std::string& expected) {
  analysis::drop_dead_code(region);
  const std::string text = to_text(region, region.body);
  EXPECT_EQ(words(text), words(expected)) << text;
}

const std::string kRowSums = R"(
  (for j (i64 0) n (i64 1)
    (set s (f64 0))
    (for k (i64 0) n (i64 1)
      (load x a (i k) (i64 0))
      (set s (add s x)))
    (store out (i j) (i64 0) s)))";

bool counts_bits(const std::string& last_mask) {
  const Region region = parse(R"((region 1 (var n i64 in) (var i i64) (var w u32) (var b u32)
    (var c u32) (array a view 4 (n) ((i64 4))) (for i (i64 0) n (i64 1)
      (load w a (i) (i64 0))
      (set b (sub w (and (shr w (u32 1)) (u32 1431655765))))
      (set c (add (and (shr b (u32 2)) (u32 858993459)) (and b (u32 858993459))))
      (store a (i) (i64 0) (shr (mul (and (add c (shr c (u32 4))) (u32 )" +
                              last_mask + ")) (u32 16843009)) (u32 24)))))");
  return to_text(recognise_bit_counts(region)).find("(popcount w)") != std::string::npos;
}

TEST(RecogniseBitCounts, TakesOnlyTheExactSteps) {
  EXPECT_TRUE(counts_bits("252645135"));
  EXPECT_FALSE(counts_bits("252645134"));
}

TEST(MergeIndexChecks, LeavesOneComparisonForAGoodIndex) {
  expect_body(merge_index_checks(region_with(R"(
    (set k (sub i row))
    (guard (lt k (i64 0)) (set k (add k n)))
    (guard (or (lt k (i64 0)) (ge k n)) (fail 1))
    (guard (or (lt k (i64 0)) (ge k row)) (fail 2))
    (store out (i k) (i64 0) (f64 1)))")),
              R"(
    (for i (i64 0) n (i64 1)
      (set k (sub i row))
      (guard (ge (cast u64 k) (cast u64 n))
        (guard (lt k (i64 0)) (set k (add k n)))
        (guard (ge (cast u64 k) (cast u64 n)) (fail 1)))
      (guard (or (lt k (i64 0)) (ge k row)) (fail 2))
      (store out (i k) (i64 0) (f64 1))))");
}

TEST(UnrollShortRows, KeepsTheLoopForOtherLengths) {
  const Region region =
      region_with("(for j (i64 0) row (i64 1) (store out (i j) (i64 0) (f64 1)))");
  const auto store = [](const char* column) {
    return std::string("(store out (i ") + column + ") (i64 0) (f64 1))";
  };
  const std::string rows = "(for i (i64 0) n (i64 1) ";
  const std::string two = rows + store("(i64 0)") + " " + store("(i64 1)");
  const std::string text = words(to_text(region, unroll_short_rows(region, 0).body));
  EXPECT_NE(text.find(two + ")"), std::string::npos) << text;
  EXPECT_NE(text.find(two + " " + store("(i64 2)") + ")"), std::string::npos) << text;
  EXPECT_NE(text.find(rows + "(for j (i64 0) row (i64 1) " + store("j")), std::string::npos)
      << text;
}

// The region's inner loop, after copying `a[i, index]` to `out[i, j]` in it has been split.
std::string interior_of(const std::string& index) {
  const auto split = split_off_edges(region_with("(for j (i64 0) n (i64 1) (load x a (i " + index +
                                                 ") (i64 0)) (store out (i j) (i64 0) x))"));
  return split ? words(to_text(*split, {*find_loop(split->body, 1)})) : "";
}

TEST(SplitOffEdges, LeavesAnInteriorWithLinearIndexes) {
  const auto loop_reading = [](const std::string& index) {
    return "(for j first last (i64 1) (load x a (i " + index +
           ") (i64 0)) (store out (i j) (i64 0) x)) ";
  };
  EXPECT_EQ(interior_of("(min (add j (i64 1)) (sub n (i64 1)))"), loop_reading("(add j (i64 1))"));
  EXPECT_EQ(interior_of("(rem (add j (i64 1)) n)"), loop_reading("(add j (sub (i64 1) period))"));
  EXPECT_EQ(interior_of("(rem j row)"), "");
  EXPECT_EQ(interior_of("(add j (i64 1))"), "");
}

TEST(GiveIterationsScratch, TakesOnlyWhatNobodyReadsAfterwards) {
  const auto localised = [](const std::string& flag) {
    const Region region =
        parse("(region 1 (var n i64 in) (var i i64) (var x f64) (array work pointer " + flag +
              ") (array out view 8 (n) ((i64 8))) (for i (i64 0) n (i64 1) (store work () (i64 8) "
              "(f64 1))"
              "(load x work () (i64 8)) (store out (i) (i64 0) x)))");
    analysis::Assumptions assumed;
    const auto own = give_iterations_scratch(region, analysis::analyse(region), assumed);
    return own && !own->arrays[own->loop().body[1].place.array].on_host() ? to_text(assumed) : "";
  };
  EXPECT_EQ(localised("dead"), "((scratch 0))");
  EXPECT_EQ(localised(""), "");
}

TEST(SplitLiveRanges, SeparatesUnrelatedUses) {
  expect_body(split_live_ranges(region_with(R"(
    (load x a (i i) (i64 0))
    (if (lt i row) ((set x (f64 1))) ())
    (store out (i (i64 0)) (i64 0) x)
    (set x (f64 2))
    (store out (i (i64 1)) (i64 0) x))")),
              R"(
    (for i.8 (i64 0) n (i64 1)
      (load x.9 a (i.8 i.8) (i64 0))
      (if (lt i.8 row) (
        (set x.9 (f64 1))) ())
      (store out (i.8 (i64 0)) (i64 0) x.9)
      (set x.10 (f64 2))
      (store out (i.8 (i64 1)) (i64 0) x.10)))");
}

TEST(Pack, CopiesARepeatedRowOnce) {
  analysis::Assumptions assumptions;
  expect_body(pack_repeated_loads(region_with(kRowSums), 0, assumptions), R"(
    (for i (i64 0) n (i64 1)
      (allocate packed )
      (for packing (i64 0) (min n room) (i64 1)
        (set packed (f64 0))
        (if (lt (i64 0) n) (
          (load packed a (i packing) (i64 0))) ())
        (store packed () (mul packing (i64 8)) packed))
      (for j (i64 0) n (i64 1)
        (set s (f64 0))
        (for k (i64 0) n (i64 1)
          (load x packed () (mul k (i64 8)))
          (set s (add s x)))
        (store out (i j) (i64 0) s))))");
  EXPECT_TRUE(assumptions.unaliased);
}

TEST(Interchange, CoversATrianglesRows) {
  const Region region = region_with("(for j (i64 0) i (i64 1) (store out (i j) (i64 0) (f64 1)))");
  ASSERT_TRUE(can_interchange(region.loop()));
  expect_body(interchange(region, 0, integer(8)), R"(
    (for tile (i64 0) n (i64 8)
      (set extreme (i64 0))
      (for i tile (min (add tile (i64 8)) n) (i64 1)
        (set extreme (max extreme i)))
      (for j (i64 0) extreme (i64 1)
        (for i tile (min (add tile (i64 8)) n) (i64 1)
          (if (lt j i) (
            (store out (i j) (i64 0) (f64 1))) ())))))");
}

TEST(Interchange, RefusesABand) {
  EXPECT_FALSE(can_interchange(
      region_with("(for j i (add i (i64 3)) (i64 1) (store out (i j) (i64 0) (f64 1)))").loop()));
}

TEST(Jam, SharesTheInnerLoopAndItsLoads) {
  const std::string sums = R"(
    (for j (i64 0) n (i64 1)
      (load s out (i j) (i64 0))
      (for k (i64 0) n (i64 1)
        (load x a (i k) (i64 0))
        (set s (add s x)))
      (store out (i j) (i64 0) s)))";
  expect_body(unroll_and_jam(region_with(sums), 1, 2), R"(
    (for i (i64 0) n (i64 1)
      (for rows (i64 0) (sub n (rem n (i64 2))) (i64 2)
        (set j.9 rows)
        (set j.10 (add rows (i64 1)))
        (load s.11 out (i j.9) (i64 0))
        (load s.12 out (i j.10) (i64 0))
        (for k (i64 0) n (i64 1)
          (load x a (i k) (i64 0))
          (set s.11 (add s.11 x))
          (set s.12 (add s.12 x)))
        (store out (i j.9) (i64 0) s.11)
        (store out (i j.10) (i64 0) s.12))
      (for j (sub n (rem n (i64 2))) n (i64 1)
        (load s out (i j) (i64 0))
        (for k (i64 0) n (i64 1)
          (load x a (i k) (i64 0))
          (set s (add s x)))
        (store out (i j) (i64 0) s))))");
}

TEST(Extrema, ReplaceOnlyChoicesBetweenTheComparedIntegers) {
  expect_body(recognise_extrema(region_with(R"(
    (set c (select (lt c n) c n)) (set c (select (ge c i) c i)) (set c (select (gt c n) n c))
    (set c (select (lt c n) c i)) (set s (select (lt s x) s x)) (store out (i c) (i64 0) s))")),
              R"(
    (for i (i64 0) n (i64 1)
      (set c (min c n)) (set c (max c i)) (set c (min n c))
      (set c (select (lt c n) c i)) (set s (select (lt s x) s x)) (store out (i c) (i64 0) s)))");
}

Region search_with(const std::string& after_choice, const std::string& after_loop = "") {
  return region_with(
      "(set c (i64 0)) (for j (i64 0) n (i64 1) (load x a (i j) (i64 0)) (load s a (i c) (i64 0))"
      "(if (gt x s) ((set c j)) ())" +
      after_choice + ") (store out (i c) (i64 0) x)" + after_loop);
}

TEST(Leaders, AreLookedUpOnlyWhenTheyChange) {
  expect_body(hold_leaders(search_with("")), R"(
    (for i (i64 0) n (i64 1)
      (set c (i64 0))
      (if (lt (i64 32) n) (
        (load s a (i c) (i64 0))
        (for j (i64 0) n (i64 1)
          (load x a (i j) (i64 0))
          (if (gt x s) ( (set c j) (set s x)) ()))) (
        (for j (i64 0) n (i64 1)
          (load x a (i j) (i64 0))
          (load s a (i c) (i64 0))
          (if (gt x s) ( (set c j)) ()))))
      (store out (i c) (i64 0) x)))");
}

TEST(Leaders, StayWhereTheMoveWouldShow) {
  for (const Region& region :
       {search_with("(set x (add x s))"), search_with("(store out (i j) (i64 0) x)"),
        search_with("(if (lt x (f64 0)) ((fail 1)) ())"), search_with("(set c (and c n))"),
        search_with("", "(store out (i n) (i64 0) s)")}) {
    EXPECT_EQ(to_text(hold_leaders(region)), to_text(region));
  }
}

TEST(JoinStores, LeavesOneStoreAfterAChainOfChoices) {
  expect_body(join_stores(region_with(R"(
    (load x a (i n) (i64 0))
    (if (lt x (f64 0)) ((store out (i n) (i64 0) (f64 0)))
      ((if (lt x (f64 1)) ((store out (i n) (i64 0) x)) ((store out (i n) (i64 0) (f64 1)))))))")),
              R"(
    (for i (i64 0) n (i64 1)
      (load x a (i n) (i64 0))
      (if (lt x (f64 0)) ( (set stored.10 (f64 0))) (
        (if (lt x (f64 1)) ( (set stored x)) ( (set stored (f64 1))))
        (set stored.10 stored)))
      (store out (i n) (i64 0) stored.10)))");
}

TEST(JoinStores, StoresAgainWhatNoArmCorrects) {
  const auto correction = [](const std::string& afterwards) {
    return region_with(
        "(load x a (i n) (i64 0)) (store out (i n) (i64 0) x)"
        "(if (lt x (f64 0)) ((store out (i n) (i64 0) (f64 0))" +
        afterwards + ") ())");
  };
  expect_body(join_stores(correction("")), R"(
    (for i (i64 0) n (i64 1)
      (load x a (i n) (i64 0))
      (set stored x)
      (store out (i n) (i64 0) stored)
      (if (lt x (f64 0)) ( (set stored (f64 0))) ())
      (store out (i n) (i64 0) stored)))");
  const Region seen = correction("(load s a (i c) (i64 0))");
  EXPECT_EQ(to_text(join_stores(seen)), to_text(seen));
}

TEST(JoinStores, LeavesThoseToOtherPlaces) {
  for (const std::string other : {"(store out (i n) (i64 0) x)", "(store a (i c) (i64 0) x)",
                                  "(set c n) (store out (i c) (i64 0) x)",
                                  "(store a (i c) (i64 0) x) (store out (i c) (i64 0) x)"}) {
    const Region region =
        region_with("(if (lt i row) ((store out (i c) (i64 0) s)) (" + other + "))");
    EXPECT_EQ(to_text(join_stores(region)), to_text(region));
  }
}

TEST(Shapes, FoldOnlyWhatAnyOrderLeavesTheSame) {
  const Region region = region_with(R"(
    (for j (i64 0) n (i64 1)
      (set c (add c j)) (set s (add s (f64 0.1))) (set k (add k j)) (store out (i j) (i64 0) (cast f64 k)))
    (store out (i c) (i64 0) s))");
  const Shapes shapes(region, *find_loop(region.body, 1));
  ASSERT_EQ(shapes.folds().size(), 1);
  EXPECT_EQ(region.variables[shapes.folds().begin()->first].name, "c");
}

TEST(Shapes, TellUniformLinearAndVaryingApart) {
  const Region region = region_with(R"(
    (set j (add (mul i n) row))
    (set k (i64 0))
    (if (lt i row) ((set c (add n n)) (set k c)) ())
    (store out (j k) (i64 0) (f64 1)))");
  const Shapes shapes(region, region.loop());
  const auto shape = [&](VarId id) { return shapes.of(region.read(id)); };
  EXPECT_TRUE(same(shape(3).stride, region.read(0)));
  EXPECT_TRUE(shape(4).varying());
  EXPECT_TRUE(shape(5).uniform());
}

TEST(Widen, MasksABranchAndTheTail) {
  const Region region = region_with(R"(
    (load x a ((i64 0) i) (i64 0))
    (if (lt x (f64 0)) ((store out ((i64 0) i) (i64 0) x)) ()))");
  expect_body(widen(region, {.loop = 0, .peels = false}), R"(
    (set begin (i64 0))
    (set end n)
    (for i begin end (i64 4)
      (set mask (lt (add (splat (i32 0)) (numbers)) (splat (cast i32 (min (sub end i) (i64 4))))))
      (block 0
        (set x.12 (load (address a (mul i (i64 8))) mask))
        (set mask.13 (lt x.12 (splat (f64 0))))
        (set mask.14 (and mask mask.13))
        (block 1
          (effect (store (address out (mul i (i64 8))) x.12 mask.14))))))");
}

}  // namespace
}  // namespace cyoffload::transform
