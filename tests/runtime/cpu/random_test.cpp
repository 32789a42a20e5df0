// Random nests of branches, loops, exits and errors, widened and not.
#include <fmt/format.h>
#include <gtest/gtest.h>

#include <random>

#include "compiled.hpp"

namespace cyoffload::tests {
namespace {

class RandomRegion {
 public:
  explicit RandomRegion(int seed) : random_(seed), may_fail_(seed % 3 == 0) {}

  std::string text() {
    std::string body =
        "(load x0 f64.in ((i64 0) t) (i64 0)) (set x1 (f64 1)) (set x2 p)"
        "(load k0 i64.index (t) (i64 0)) (set k1 t) (set k2 (i64 2))";
    body += block(3);
    body +=
        "(for z (i64 0) (i64 99) (i64 1) (set x0 (call sqrt x0)))"
        "(store f64.out ((i64 7) t) (i64 0) (add x0 (add x1 (cast f64 k1))))";
    return fmt::format(
        "(region 1 (var n i64 in) (var m i64 in) (var p f64 in) (var t i64) (var z i64)"
        "(var x0 f64) (var x1 f64) (var x2 f64) (var k0 i64) (var k1 i64) (var k2 i64) {}"
        "(var total f64 out reorder) (var count i64 out) (var last i64 out)"
        "(var f64.in.stride i64 in) (var f64.out.stride i64 in)"
        "(array f64.in view 8 ((i64 8) n) (f64.in.stride (i64 8)))"
        "(array f64.out view 8 ((i64 8) n) (f64.out.stride (i64 8)))"
        "(array i64.index view 8 (n) ((i64 8))) (array i64.bins view 8 ((i64 8)) ((i64 8)))"
        "(for t (i64 0) n (i64 1) {}))",
        declared_, body);
  }

 private:
  int below(int count) { return static_cast<int>(random_() % count); }
  std::string pick(std::initializer_list<std::string> options) {
    return options.begin()[below(options.size())];
  }
  std::string x() { return fmt::format("x{}", below(3)); }
  std::string k() { return fmt::format("k{}", below(3)); }

  std::string whole() {
    const std::string counter = counters_.empty() ? "m" : counters_[below(counters_.size())];
    const std::string term = pick({k(), k(), "t", counter, counter, "(i64 3)"});
    return below(2) ? term : fmt::format("({} {} {})", pick({"add", "sub", "mul"}), term, whole());
  }

  std::string real() {
    const std::string term = pick({x(), x(), x(), "p", "(f64 0.3)", "(cast f64 " + k() + ")"});
    return below(2) ? term : fmt::format("({} {} {})", pick({"add", "sub", "mul"}), term, real());
  }

  std::string small() { return "(and " + whole() + " (i64 7))"; }

  std::string condition() {
    return below(2) ? fmt::format("(lt {} {})", real(), real()) : "(lt " + small() + " (i64 4))";
  }

  std::string labelled(const std::function<std::string()>& inside) {
    labels_.push_back(label_count_++);
    const std::string text = inside();
    const int label = labels_.back();
    labels_.pop_back();
    return fmt::format("(block {} {})", label, text);
  }

  std::string loop(int depth) {
    const std::string counter = fmt::format("c{}", label_count_++);
    declared_ += fmt::format("(var {} i64)", counter);
    const std::string bounds = pick({"(i64 0) m", "(i64 1) m", "(i64 0) " + small(), small() + " m",
                                     "t (min n (add t (i64 3)))", "t (add t m)", "t (i64 12)"});
    counters_.push_back(counter);
    const std::string body = labelled([&] { return block(depth - 1); });
    counters_.pop_back();
    return fmt::format("(for {} {} (i64 {}) {})", counter, bounds, below(4) ? 1 : 2, body);
  }

  std::string statement(int depth) {
    const std::string row =
        counters_.empty() || below(2) ? small() : "(and " + counters_.back() + " (i64 7))";
    switch (below(depth > 0 ? 16 : 10)) {
      case 0:
      case 1:
        return fmt::format("(set {} {})", x(), real());
      case 2:
        return fmt::format("(set {} {})", k(), whole());
      case 3:
      case 4:
        return fmt::format("(load {} f64.in ({} {}) (i64 0))", x(), row,
                           pick({"t", "t", "(i64 0)"}));
      case 5:
        return fmt::format("({} f64.out ({} t) (i64 0) {})", pick({"store", "update add f64"}),
                           pick({row, "(i64 1)"}), real());
      case 6:
        return pick({"(set total (add total (call fmin p (call fabs " + real() + "))))",
                     "(set count (add count " + whole() + "))", "(set last " + whole() + ")"});
      case 7:
        if (may_fail_)
          return fmt::format("(guard (eq (and {} (i64 63)) (i64 37)) (fail {}))", whole(),
                             1 + below(9));
        return fmt::format("(update add i64 i64.bins ({}) (i64 0) {})", small(), whole());
      case 8:
      case 9:
        if (labels_.empty()) return statement(depth);
        return fmt::format("(if {} ((exit {})) ())", condition(), labels_[below(labels_.size())]);
      case 10:
      case 11:
      case 12: {
        const std::string test = condition(), taken = block(depth - 1);
        return fmt::format("(if {} ({}) ({}))", test, taken, below(2) ? block(depth - 1) : "");
      }
      default:
        return labelled([&] { return loop(depth); });
    }
  }

  std::string block(int depth) {
    std::string text;
    for (int count = 2 + below(3); count > 0; --count) text += statement(depth) + "\n";
    return text;
  }

  std::mt19937 random_;
  bool may_fail_;
  std::string declared_;
  std::vector<std::string> counters_;
  std::vector<int> labels_;
  int label_count_ = 0;
};

// With --gtest_random_seed=N it tries other regions.
TEST(Widen, RandomRegionsAgreeWithScalarCode) {
  constexpr int kCount = 24;
  std::vector<std::string> regions;
  for (int index = 0; index < kCount; ++index) {
    regions.push_back(RandomRegion(kCount * GTEST_FLAG_GET(random_seed) + index).text());
  }
  const Compiled compiled(regions, "cc -O0");
  int widened = 0;
  for (size_t region = 0; region < regions.size(); ++region) {
    SCOPED_TRACE(regions[region]);
    widened += compiled.is_widened(region);
    for (const int n : {9, 32, 203}) compiled.compare(region, n);
  }
  EXPECT_GT(widened, kCount / 2);
}

}  // namespace
}  // namespace cyoffload::tests
