#include "transform/box_plan.hpp"

#include <algorithm>
#include <optional>

#include "analysis/access.hpp"
#include "ir/rounding.hpp"
#include "transform/weights.hpp"

namespace cyoffload::transform {

using namespace ir;
using analysis::Access;
using analysis::Facts;
using analysis::Wide;

namespace {

constexpr Wide kLongestReach = 4096;
constexpr int64_t kRounding = 16;  // Of a long reach, so that launches share a kernel.

std::optional<TileBox::Side> side_of(analysis::Affine index, const DeviceRegion& device) {
  TileBox::Side side;
  for (int axis = 0; axis < 3 && device.grid[axis].loop != kNoStmt; ++axis) {
    const analysis::SymbolId counter = device.facts.stmts[device.grid[axis].loop].counter;
    const Wide factor = index.factor_of(counter);
    if (factor == 0) continue;
    if (factor != 1 || side.grid_axis >= 0) return std::nullopt;
    side.grid_axis = axis;
    index = index - analysis::Affine::of(counter);
  }
  const analysis::Range rest = range_of(index, device.facts.symbols);
  if (rest.empty() || rest.high - rest.low > kLongestReach ||
      !rest.within(analysis::range_of(kI32)))
    return std::nullopt;
  side.low = static_cast<int64_t>(rest.low);
  side.high = static_cast<int64_t>(rest.high);
  return side;
}

bool is_grid_loop(StmtId loop, const DeviceRegion& device) {
  return std::ranges::count(device.grid, loop, &GridAxis::loop) > 0;
}

// Nothing unless the access lies in all of the grid's loops, and follows the first.
std::optional<TileBox> box_of(const Access& access, const DeviceRegion& device) {
  const Facts& facts = device.facts;
  TileBox box{.array = access.array(),
              .accesses = {&access},
              .written = access.stmt->writes_memory(),
              .uses = 1,
              .word = access.bytes()};
  if (!access.in_bounds || !access.by_index || !is_multiple(access.offset, access.bytes()))
    return std::nullopt;
  for (const analysis::Affine& index : access.indexes) {
    const auto side = side_of(index, device);
    if (!side) return std::nullopt;
    if (side->grid_axis >= 0 &&
        std::ranges::count(box.sides, side->grid_axis, &TileBox::Side::grid_axis) > 0)
      return std::nullopt;
    box.sides.push_back(*side);
  }
  for (const GridAxis& axis : device.grid) {
    if (axis.loop != kNoStmt && std::ranges::count(access.loops, axis.loop) == 0)
      return std::nullopt;
  }
  for (const StmtId loop : access.loops) {
    if (!is_grid_loop(loop, device)) box.uses *= static_cast<double>(expected_trips(facts, loop));
  }
  const Wide step =
      analysis::absolute(access.address.factor_of(facts.stmts[device.grid[0].loop].counter));
  // The cache gathers the members of an item for loads, but not for stores, and slowly each time.
  const bool rereads = step >= 32 && box.uses * access.bytes() >= 2 * static_cast<double>(step);
  box.scattered = box.written ? step >= 3 * Wide{access.bytes()} : step > 128 || rereads;
  if (std::ranges::count(box.sides, 0, &TileBox::Side::grid_axis) == 0) return std::nullopt;
  return box;
}

void add_to(std::vector<TileBox>& boxes, TileBox box) {
  const auto axis = &TileBox::Side::grid_axis;
  const auto like = std::ranges::find_if(boxes, [&](const TileBox& other) {
    return std::ranges::equal(other.sides, box.sides, {}, axis, axis);
  });
  if (like == boxes.end()) return boxes.push_back(std::move(box));
  for (size_t k = 0; k < box.sides.size(); ++k) {
    like->sides[k].low = std::min(like->sides[k].low, box.sides[k].low);
    like->sides[k].high = std::max(like->sides[k].high, box.sides[k].high);
  }
  like->accesses.push_back(box.accesses[0]);
  like->uses += box.uses;
  like->word = std::max(like->word, box.word);
}

// Each iteration has a cell of its own. They are full if the section that is surely written is as
// large as all of them together.
bool is_filled(const TileBox& box, const DeviceRegion& device) {
  const auto section = coverage_of(device.facts, box.array).whole;
  if (!section) return false;
  Wide written = 1;
  for (const analysis::Interval& interval : *section) {
    const analysis::Affine width = interval.last - interval.first + 1;
    if (!width.is_constant()) return false;
    written *= width.constant;
  }
  Wide cells = device.region.arrays[box.array].itemsize;
  int followed = 0;
  for (const TileBox::Side& side : box.sides) {
    cells *= side.high - side.low + 1;
    if (side.grid_axis < 0) continue;
    if (side.low != side.high) return false;
    ++followed;
    const GridAxis& axis = device.grid[side.grid_axis];
    if (axis.loop != device.facts.region->loop().id) cells *= axis.trips;
  }
  return written == cells &&
         followed == 3 - std::ranges::count(device.grid, kNoStmt, &GridAxis::loop);
}

// Whether a copy can move neighbouring words together, as it cannot for one column.
bool has_runs(const TileBox& box, const DeviceRegion& device) {
  const int64_t itemsize = device.region.arrays[box.array].itemsize;
  for (size_t side = 0; side < box.sides.size(); ++side) {
    const int64_t stride = std::abs(device.facts.arrays[box.array].strides[side]);
    if (box.length(side, device) > 1 && stride <= 2 * itemsize) return true;
  }
  return itemsize > box.word;
}

std::vector<TileBox> boxes_of(ArrayId id, const DeviceRegion& device) {
  const analysis::ArrayFacts& about = device.facts.arrays[id];
  std::vector<TileBox> boxes;
  bool all_fit = true;
  for (const Access& access : device.facts.accesses) {
    if (access.array() != id) continue;
    const auto box = box_of(access, device);
    if (box) add_to(boxes, *box);
    all_fit &= box.has_value();
  }
  if (about.written &&
      (about.read || !all_fit || boxes.size() != 1 || !is_filled(boxes[0], device)))
    return {};
  std::erase_if(boxes, [&](const TileBox& box) {
    const auto is_odd = [&](int64_t bytes) { return bytes % box.word != 0; };
    return is_odd(device.region.arrays[id].itemsize) ||
           std::ranges::any_of(about.strides, is_odd) ||
           (!(box.scattered && has_runs(box, device)) && (box.written || box.reuse(device) < 2));
  });
  return boxes;
}

}  // namespace

int64_t TileBox::length(size_t side, const DeviceRegion& device) const {
  const Side& along = sides[side];
  return along.high - along.low +
         (along.grid_axis < 0 ? 1 : device.grid[along.grid_axis].per_group);
}

double TileBox::reuse(const DeviceRegion& device) const {
  double result = uses * word / static_cast<double>(device.region.arrays[array].itemsize);
  for (const GridAxis& axis : device.grid) result *= static_cast<double>(axis.per_group);
  for (size_t side = 0; side < sides.size(); ++side)
    result /= static_cast<double>(length(side, device));
  return result;
}

std::vector<TileBox> find_boxes(const DeviceRegion& device) {
  std::vector<TileBox> found;
  for (ArrayId id = 0; id < std::ssize(device.facts.arrays); ++id) {
    const analysis::ArrayFacts& about = device.facts.arrays[id];
    const bool is_plain = about.sharing == analysis::Sharing::ReadOnly ||
                          about.sharing == analysis::Sharing::Separate;
    if (!is_plain || about.aliased || device.region.arrays[id].storage != Storage::View) continue;
    for (TileBox& box : boxes_of(id, device)) {
      for (TileBox::Side& side : box.sides) {
        if (box.written || side.high - side.low <= 2 * kRounding) continue;
        side.high = side.low + round_up(side.high - side.low, kRounding);
      }
      found.push_back(std::move(box));
    }
  }
  return found;
}

}  // namespace cyoffload::transform
