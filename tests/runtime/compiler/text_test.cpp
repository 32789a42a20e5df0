#include <gtest/gtest.h>

#include "sample.hpp"

namespace cyoffload::testing {
namespace {

std::string complaint(const std::string& text) {
  try {
    ir::parse(text);
  } catch (const ir::InvalidRegion& error) {
    return error.what();
  }
  return "accepted";
}

TEST(Text, ReadsBackWhatItWrites) {
  const std::string text =
      to_text(ir::parse(region_text("(line 3) (block 7 (loop (load x a (i) #0) (guard (ne x x) "
                                    "(fail 2)) (if (gt x (f64 inf)) ((exit 7)) ())"
                                    " (update sub f32 p () #-4 (call pow x (f64 0.1))) (set q "
                                    "(cast i64 (u64 18446744073709551615)))))")));
  EXPECT_EQ(to_text(ir::parse(text)), text);
  EXPECT_NE(text.find("(f64 0.1)"), std::string::npos);
  EXPECT_NE(text.find("(set q (i64 -1))"), std::string::npos);
}

TEST(Text, NamesWhatIsWrong) {
  EXPECT_EQ(complaint("(region 2)"), "the region was built by a newer cyoffload");
  EXPECT_EQ(complaint("(region 1"), "its parentheses do not match");
  EXPECT_EQ(complaint(region_text("(set x z)")), "z is not declared");
  EXPECT_EQ(complaint(region_text("(line 4) (set x i)")), "line 4 has i64 where f64 belongs, in i");
  EXPECT_EQ(complaint(region_text("(exit 1)")), "an exit has no block");
  EXPECT_EQ(complaint(region_text("(set i #0)")), "a counter is assigned");
  EXPECT_EQ(complaint(region_text("(load x m (i) #0)")), "a place has the wrong number of indexes");
  EXPECT_EQ(complaint(std::string(100000, '(')), "it is nested too deeply");
}

TEST(Text, RefusesARegionPastTheLimit) {
  std::string body;
  for (int k = 0; k < 20000; ++k) body += "(set x y)";
  EXPECT_EQ(complaint(region_text(body)), "it has more than 20,000 statements");
}

}  // namespace
}  // namespace cyoffload::testing
