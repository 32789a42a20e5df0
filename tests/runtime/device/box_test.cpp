#include "memory/box.hpp"

#include <gtest/gtest.h>

#include <random>

namespace cyoffload::memory {
namespace {

using analysis::Box;

// Where each packed byte lies in the array.
std::vector<int64_t> offsets_of(const Box& box) {
  std::vector<int64_t> offsets{box.start};
  std::vector<Box::Axis> axes = box.axes;
  axes.push_back({box.run, 1});
  for (const Box::Axis& axis : axes) {
    std::vector<int64_t> finer;
    for (int64_t offset : offsets) {
      for (int64_t i = 0; i < axis.count; ++i) finer.push_back(offset + i * axis.stride);
    }
    offsets = finer;
  }
  return offsets;
}

TEST(Box, AnyPartOfAnyBoxAgreesWithCopyingByteByByte) {
  std::mt19937 random(1);
  const auto below = [&](int64_t limit) { return static_cast<int64_t>(random() % limit); };
  const auto noise = [&](int64_t size) {
    std::vector<char> bytes(size);
    for (char& byte : bytes) byte = static_cast<char>(random());
    return bytes;
  };
  for (int round = 0; round < 2000; ++round) {
    const int unit = std::array{1, 2, 4, 8, 12, 16}[below(6)];
    Box box{.run = unit * (below(2) ? 1 : 1 + below(40))};
    int64_t size = box.run;
    for (int64_t rank = below(4); rank > 0; --rank) {
      const int64_t count = 1 + below(7), stride = size + below(3) * 3;
      const bool backwards = below(2);
      box.axes.insert(box.axes.begin(), {count, backwards ? -stride : stride});
      if (backwards) box.start += (count - 1) * stride;
      size = count * stride;
    }
    const std::vector<int64_t> offsets = offsets_of(box);
    const int64_t units = std::ssize(offsets) / unit, first = below(units);
    const Part part{first * unit, (1 + below(units - first)) * unit};
    std::vector<char> array = noise(size), expected = array;

    std::vector<char> packed(part.bytes);
    gather(box, array.data(), part, packed.data());
    for (int64_t i = 0; i < part.bytes; ++i) ASSERT_EQ(packed[i], array[offsets[part.first + i]]);

    packed = noise(part.bytes);
    const bool marked = below(4);
    const int64_t stretch = std::array{1, 3, 700}[below(3)], phase = below(2);
    std::vector<char> flags(part.bytes / unit);
    for (int64_t i = 0; i < part.bytes; ++i) {
      flags[i / unit] = (i / unit / stretch + phase) % 2;
      if (!marked || flags[i / unit]) expected[offsets[part.first + i]] = packed[i];
    }
    scatter(box, array.data(), part, packed.data(), {marked ? flags.data() : nullptr, unit});
    ASSERT_EQ(array, expected) << "round " << round;
  }
}

TEST(Box, AnEmptyOneTouchesNothing) {
  std::string array = "array", packed = "packed";
  gather({}, array.data(), {}, packed.data());
  scatter({.axes = {{0, 8}}, .run = 8}, array.data(), {}, packed.data());
  EXPECT_EQ(array + packed, "arraypacked");
}

}  // namespace
}  // namespace cyoffload::memory
