#include "analysis/footprint.hpp"

#include <algorithm>
#include <numeric>

#include "analysis/reach.hpp"

namespace cyoffload::analysis {

using namespace ir;

namespace {

Footprint packed_footprint(const ArrayFacts& array, int64_t itemsize,
                           const std::vector<Range>& bounds, const Transfer& transfer) {
  const size_t rank = bounds.size();
  std::vector<size_t> fastest_first(rank);
  std::iota(fastest_first.begin(), fastest_first.end(), 0);
  std::ranges::stable_sort(fastest_first, {},
                           [&](size_t axis) { return std::abs(array.strides[axis]); });
  Footprint result{.box = {.run = itemsize},
                   .strides = std::vector<int64_t>(rank),
                   .fixed = std::vector<bool>(rank)};
  bool fixed = true;
  int64_t size = itemsize;
  for (const size_t axis : fastest_first) {
    const int64_t stride = array.strides[axis];
    const auto count =
        static_cast<int64_t>(std::max<Wide>(0, bounds[axis].high - bounds[axis].low + 1));
    result.fixed[axis] = fixed;
    if (stride == 0 && count > 0) continue;
    // A reversed axis stays reversed, so that it is copied in the order of memory.
    const auto first = static_cast<int64_t>(stride < 0 ? bounds[axis].high : bounds[axis].low);
    result.strides[axis] = stride < 0 ? -size : size;
    result.origin -= first * result.strides[axis];
    result.box.start += first * stride;
    if (result.box.axes.empty() && std::abs(stride) == result.box.run) {
      result.box.run *= count;
    } else if (count != 1) {
      result.box.axes.insert(result.box.axes.begin(), {count, std::abs(stride)});
    }
    size *= count;
    fixed &= static_cast<int>(axis) != transfer.moving_axis &&
             static_cast<int>(axis) != transfer.tapering_axis;
  }
  if (size == 0) result.box = {};
  return result;
}

}  // namespace

int64_t Box::bytes() const {
  int64_t total = run;
  for (const Axis& axis : axes) total *= axis.count;
  return total;
}

Footprint footprint(const Facts& facts, const Transfers& transfers, ArrayId array, int64_t begin,
                    int64_t end) {
  const Transfer& transfer = transfers.arrays[array];
  std::vector<Range> bounds = transfer.whole;
  for (const int axis : {transfer.moving_axis, transfer.tapering_axis}) {
    if (!transfer.moves || axis < 0 || axis >= std::ssize(bounds)) continue;
    const Range part =
        reach(facts, transfer, accesses_of(facts, transfers, array), axis, begin, end);
    bounds[axis] = intersection(bounds[axis], part);
  }
  const ArrayFacts& about = facts.arrays[array];
  if (transfer.packed) {
    return packed_footprint(about, facts.region->arrays[array].itemsize, bounds, transfer);
  }
  Footprint result{.strides = about.strides,
                   .fixed = std::vector<bool>(about.strides.size(), true)};
  if (bounds[0].empty()) return result;
  result.box.start =
      static_cast<int64_t>(floor_divide(bounds[0].low, transfer.alignment) * transfer.alignment);
  result.box.run = static_cast<int64_t>(bounds[0].high) - result.box.start + 1;
  result.origin = -result.box.start;
  return result;
}

}  // namespace cyoffload::analysis
