#include "analysis/footprint.hpp"

#include <gtest/gtest.h>

#include "sample.hpp"

namespace cyoffload::testing {
namespace {

using analysis::WriteBack;

struct Planned : Launch {
  using Launch::Launch;
  const analysis::Transfer& of(const std::string& name) const {
    return transfers.arrays.at(array(name));
  }
  analysis::Box box(const std::string& name, int64_t begin, int64_t end) const {
    return footprint(facts, transfers, array(name), begin, end).box;
  }
  const analysis::Transfers transfers = plan_transfers(facts);
};

TEST(Footprint, OfAStencilIsItsRowsAndTheirHalo) {
  const Planned stencil(
      "(for j #1 #99 #1 (load x m (i j) #0) (load y m ((add i #2) j) #0) (store w ((add i #1) j) "
      "#0 (add x y)))",
      {{"n", 98}});
  EXPECT_EQ(stencil.box("m", 10, 20).bytes(), 12 * 98 * 8);
  EXPECT_EQ(stencil.box("w", 10, 20).start, 11 * 800 + 8);
  EXPECT_EQ(stencil.box("w", 10, 20).bytes(), 10 * 98 * 8);
  EXPECT_EQ(stencil.of("w").write_back, WriteBack::All);
  EXPECT_FALSE(stencil.of("w").upload);
}

TEST(Footprint, PacksAStridedView) {
  const Planned copy("(load x a (i) #0) (store b (i) #0 x)", {{"step", -800}});
  EXPECT_EQ(copy.box("a", 0, 100).bytes(), 800);
  EXPECT_EQ(copy.box("a", 0, 100).start, -99 * 800);
}

TEST(Footprint, MarksWritesThatLeaveGaps) {
  EXPECT_EQ(Planned("(store a ((mul i #2)) #0 (f64 1))").of("a").write_back, WriteBack::Marked);
  EXPECT_EQ(Planned("(load q index (i) #0) (if (gt q #0) ((store a (i) #0 (f64 1))) ())")
                .of("a")
                .write_back,
            WriteBack::Marked);
  EXPECT_EQ(Planned("(store a ((mul i #2)) #0 (f64 1)) (store a ((add (mul i #2) #1)) #0 (f64 2))")
                .of("a")
                .write_back,
            WriteBack::All);
}

TEST(Footprint, SkipsTheUploadOfWhatIsWrittenFirst) {
  const std::string sum = "(for j #0 c #1 (update add f64 a (i) #0 (f64 1)))";
  EXPECT_TRUE(Planned(sum).of("a").upload);
  EXPECT_FALSE(Planned("(store a (i) #0 (f64 0)) " + sum).of("a").upload);
}

TEST(Footprint, NeverReadsMoreOfAPointerThanTheLoopSurelyDoes) {
  const std::string copy = "(load x p () (mul i #8)) (store a (i) #0 x)";
  EXPECT_EQ(Planned(copy).transfers.obstacle, "");
  EXPECT_NE(Planned("(load q index (i) #0) (if (gt q #0) (" + copy + ") ())").transfers.obstacle,
            "");
}

TEST(Footprint, IsSharedByOneViewUnderTwoNames) {
  const Planned in_place("(load x a (i) #0) (store b (i) #0 x)", {{"a", 4096}, {"b", 4096}});
  EXPECT_EQ(in_place.of("b").twin_of, in_place.array("a"));
  EXPECT_TRUE(in_place.of("a").upload);
  EXPECT_NE(in_place.of("a").write_back, WriteBack::None);
}

}  // namespace
}  // namespace cyoffload::testing
