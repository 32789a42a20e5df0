#include "transform/boxes.hpp"

#include <algorithm>
#include <numeric>

#include "ir/walk.hpp"
#include "transform/box_plan.hpp"
#include "transform/closed_forms.hpp"
#include "transform/grid.hpp"
#include "transform/weights.hpp"

namespace cyoffload::transform {

using namespace ir;

namespace {

constexpr int kBoxGroupSize = 256;
constexpr double kPayingReuse = 24;

bool set_grid(DeviceRegion& device, int copies) {
  if (device.max_group_size < kBoxGroupSize) return false;
  choose_grid(device);
  const int width = device.grid[1].loop == kNoStmt ? kBoxGroupSize : kWarp;
  const std::array<int, 3> sizes{width, kBoxGroupSize / width, 1};
  for (size_t k = 0; k < sizes.size(); ++k) {
    GridAxis& axis = device.grid[k];
    axis.per_group = axis.group_size = sizes[k];
    if (axis.loop != kNoStmt && !device.facts.stmts[axis.loop].trips.single()) return false;
  }
  choose_strips(device, copies);
  return true;
}

class BoxStager {
 public:
  explicit BoxStager(DeviceRegion& device) : device_(device), region_(device.region) {}

  bool run() {
    if (!find_tiles()) return false;
    Block before;
    Block after;
    for (const TileBox& box : find_boxes(device_)) stage(box, box.written ? after : before);
    if (before.empty() && after.empty()) return false;
    edit_grid_loops(device_, 0, [&](Stmt loop, int axis) {
      loop.operands = {tiles_[axis].first, tiles_[axis].last, integer(1)};
      return take_share(device_, std::move(loop), axis);
    });
    Block body = std::move(before);
    if (!body.empty()) body.push_back(DeviceRegion::barrier());
    append(body, {device_.attempt(std::move(region_.body)), DeviceRegion::barrier()});
    if (!after.empty()) after.push_back(DeviceRegion::barrier());
    append(body, std::move(after));
    for (int axis = 0; axis < std::ssize(tiles_); ++axis)
      body = {over_tiles(axis, std::move(body))};
    region_.body = std::move(body);
    return true;
  }

 private:
  // One of the grid's loops.
  struct Tile {
    Expr begin, end;
    Expr origin;       // The counter's value in iteration 0.
    Expr first, last;  // Of the current tile; `last` is not included.
  };

  bool find_tiles() {
    const ClosedForms forms(region_);
    for (const GridAxis& axis : device_.grid) {
      if (axis.loop == kNoStmt) break;
      const std::vector<Expr> bounds = forms.of(axis.loop);
      bool fixed = !bounds.empty() && as_integer(bounds[2]) == 1;
      for_each_read({.operands = bounds}, [&](VarId id) { fixed &= region_.variables[id].in; });
      if (!fixed) return false;
      const Expr origin = axis.loop == region_.loop().id ? integer(0) : bounds[0];
      tiles_.push_back(
          {bounds[0], bounds[1], origin, region_.fresh("tile"), region_.fresh("last")});
    }
    return true;
  }

  Stmt over_tiles(int axis, Block body) const {
    const Tile& tile = tiles_[axis];
    const Expr length = integer(device_.grid[axis].per_group);
    body.insert(body.begin(),
                set(tile.last->id, binary(Op::Min, add(tile.first, length), tile.end)));
    Stmt loop = for_loop(tile.first->id, add(tile.begin, mul(DeviceRegion::group_id(axis), length)),
                         tile.end, mul(DeviceRegion::group_count(axis), length), std::move(body));
    loop.number = 1;
    return loop;
  }

  // How a box lies in the group's memory.
  struct Layout {
    std::vector<size_t> order;  // The sides, the fastest first.
    std::vector<int64_t> pitches;
    std::vector<Expr> corner;  // Its first indexes.
    int64_t bytes = 0;
  };

  Layout layout_of(const TileBox& box) {
    Layout layout{std::vector<size_t>(box.sides.size()), std::vector<int64_t>(box.sides.size())};
    std::iota(layout.order.begin(), layout.order.end(), 0);
    std::ranges::stable_sort(layout.order, {}, [&](size_t side) {
      return std::abs(device_.facts.arrays[box.array].strides[side]);
    });
    layout.bytes = region_.arrays[box.array].itemsize;
    for (const size_t side : layout.order) {
      // An odd number of words apart, neighbouring threads use different banks.
      if (box.sides[side].grid_axis == 0) layout.bytes |= box.word;
      layout.pitches[side] = layout.bytes;
      layout.bytes *= box.length(side, device_);
    }
    for (const TileBox::Side& side : box.sides) {
      const Tile* tile = side.grid_axis < 0 ? nullptr : &tiles_[side.grid_axis];
      layout.corner.push_back(add(tile ? sub(tile->first, tile->origin) : integer(0),
                                  device_.pass_fact("corner", side.low)));
    }
    return layout;
  }

  void stage(const TileBox& box, Block& copies) {
    double bytes = static_cast<double>(region_.arrays[box.array].itemsize);
    for (size_t side = 0; side < box.sides.size(); ++side)
      bytes *= static_cast<double>(box.length(side, device_));
    if (bytes > static_cast<double>(device_.free_group_memory())) return;
    const Layout layout = layout_of(box);
    if (layout.bytes > device_.free_group_memory()) return;
    const ArrayId staged = device_.add_group_array(region_.arrays[box.array].name, layout.bytes);
    edit_stmts(region_.body, [&](Stmt& stmt) {
      if (!stmt.touches_memory() ||
          std::ranges::count(box.accesses, device_.facts.access(stmt)) == 0)
        return;
      Expr offset = stmt.place.offset;
      for (size_t side = 0; side < box.sides.size(); ++side)
        offset = add(offset, mul(sub(stmt.place.indexes[side], layout.corner[side]),
                                 integer(layout.pitches[side])));
      stmt.place = {staged, {}, offset};
      stmt.id = kNoStmt;
    });
    copies.push_back(copy(box, layout, staged));
  }

  Stmt copy(const TileBox& box, const Layout& layout, ArrayId staged) {
    const Expr number = region_.fresh("number");
    int64_t count = 1;
    const auto next_coordinate = [&](int64_t length) {
      const Expr steps = binary(Op::Div, cast(kU32, number), integer(count, kU32));
      count *= length;
      return length == 1 ? integer(0) : cast(kI64, binary(Op::Rem, steps, integer(length, kU32)));
    };
    const Expr in_item =
        mul(next_coordinate(region_.arrays[box.array].itemsize / box.word), integer(box.word));
    Place far{box.array, layout.corner, in_item};
    Place near{staged, {}, in_item};
    Expr needed = boolean(true);
    for (const size_t k : layout.order) {
      const TileBox::Side& side = box.sides[k];
      const Expr coordinate = next_coordinate(box.length(k, device_));
      far.indexes[k] = add(far.indexes[k], coordinate);
      near.offset = add(near.offset, mul(coordinate, integer(layout.pitches[k])));
      if (side.grid_axis < 0 || !box.written) continue;
      needed = both(
          needed, less(add(tiles_[side.grid_axis].first, coordinate), tiles_[side.grid_axis].last));
    }
    const Type type = box.word == 8   ? kU64
                      : box.word == 4 ? kU32
                      : box.word == 2 ? Type{Scalar::U16}
                                      : kU8;
    const Expr word = region_.fresh("word", type);
    const Stmt move = branch(needed, {load(word->id, type, box.written ? near : far),
                                      store(box.written ? far : near, word)});
    // Unrolled, so that a thread's loads are in flight together.
    const Expr round = region_.fresh("round");
    Stmt loop = for_loop(round->id, integer(0), integer(count), integer(kBoxGroupSize),
                         {set(number->id, add(round, device_.thread_in_group())),
                          branch(less(number, integer(count)), {move})});
    loop.number = 8;
    return loop;
  }

  DeviceRegion& device_;
  Region& region_;
  std::vector<Tile> tiles_;
};

}  // namespace

bool stage_boxes(DeviceRegion& device, int copies) {
  return set_grid(device, copies) && BoxStager(device).run();
}

bool boxes_pay(DeviceRegion device) {
  return set_grid(device, 4) && device.grid[0].trips >= kWarp &&
         std::ranges::any_of(find_boxes(device), [&](const TileBox& box) {
           return box.scattered || box.reuse(device) >= kPayingReuse;
         });
}

}  // namespace cyoffload::transform
