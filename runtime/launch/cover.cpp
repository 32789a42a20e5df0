#include "launch/cover.hpp"

#include <algorithm>
#include <set>

#include "ir/walk.hpp"
#include "launch/loaded.hpp"

namespace cyoffload::launch {
namespace {

constexpr int64_t kGrowth = 64;
constexpr int64_t kLongest = int64_t{1} << 24;  // Longer launches do not feel their analysis.
constexpr int kAddressBits = 48;                // Between two of the imagined arrays.

// The variables that only say how far the loop goes, or how many rows a view has.
std::set<ir::VarId> lengths_of(const ir::Region& region) {
  std::set<ir::VarId> lengths{region.loop().operands[1]->id}, others = read_in(region.loop().body);
  const auto note = [&](const ir::Expr& expr) {
    for_each_node(expr, [&](const ir::Expr& node) {
      if (node->op == ir::Op::Variable) others.insert(node->id);
    });
  };
  for (const ir::Array& array : region.arrays) {
    for (int axis = 0; axis < array.rank(); ++axis) {
      const ir::Expr& extent = array.extents[axis];
      if (axis == 0 && extent->op == ir::Op::Variable) {
        lengths.insert(extent->id);
      } else {
        note(extent);
      }
      note(array.strides[axis]);
    }
  }
  std::erase_if(lengths, [&](ir::VarId id) { return others.contains(id); });
  return lengths;
}

}  // namespace

std::unique_ptr<const Cover> Cover::around(const Loaded& loaded, const analysis::Facts& facts,
                                           const ir::Value* arguments) {
  if (loaded.search()) return nullptr;  // It may read the lengths.
  const ir::Region& region = *facts.region;
  const std::set<ir::VarId> lengths = lengths_of(region);
  auto cover = std::make_unique<Cover>();
  std::vector<ir::Value> longer(arguments, arguments + facts.slots.count);
  for (const ir::VarId id : lengths) {
    const int slot = facts.slots.of_variable[id];
    if (longer[slot].i > kLongest) return nullptr;
    cover->limits_.push_back({slot, 1, longer[slot].i *= kGrowth});
  }
  for (ir::ArrayId id = 0; id < std::ssize(region.arrays); ++id) {
    const ir::Array& array = region.arrays[id];
    if (!array.on_host()) continue;
    if (array.storage != ir::Storage::View || array.rank() == 0) return nullptr;
    const analysis::ArrayFacts& known = facts.arrays[id];
    const ir::Expr& rows = array.extents[0];
    const bool grows = rows->op == ir::Op::Variable && lengths.contains(rows->id);
    View view{.slot = facts.slots.of_array[id],
              .rows_slot = grows ? facts.slots.of_variable[rows->id] : -1,
              .rows = known.extents[0],
              .row_stride = known.strides[0],
              .low = 0,
              .high = array.itemsize};
    for (int axis = 1; axis < array.rank(); ++axis) {
      const int64_t reach = std::max<int64_t>(known.extents[axis] - 1, 0) * known.strides[axis];
      (reach < 0 ? view.low : view.high) += reach;
    }
    longer[view.slot].i = int64_t{id + 1} << kAddressBits;
    cover->views_.push_back(view);
  }

  const std::shared_ptr<Analysed> analysed = loaded.analyse_aside(longer.data());
  if (analysed->safe_way() != CYOFFLOAD_STOCK) return nullptr;
  for (const ir::VarId id : analysed->facts().relied_on) {
    const int slot = facts.slots.of_variable[id];
    if (!lengths.contains(id)) cover->limits_.push_back({slot, longer[slot].i, longer[slot].i});
  }
  for (View& view : cover->views_) {
    const auto id =
        std::ranges::find(facts.slots.of_array, view.slot) - facts.slots.of_array.begin();
    view.written = analysed->facts().arrays[id].written;
  }
  return cover;
}

std::pair<uintptr_t, uintptr_t> Cover::View::hull(const ir::Value* arguments) const {
  const int64_t reach = ((rows_slot < 0 ? rows : arguments[rows_slot].i) - 1) * row_stride;
  const auto data = reinterpret_cast<uintptr_t>(arguments[slot].p);
  return {data + low + std::min<int64_t>(reach, 0), data + high + std::max<int64_t>(reach, 0)};
}

bool Cover::holds(const ir::Value* arguments) const {
  for (const auto& [slot, least, most] : limits_) {
    if (arguments[slot].i < least || arguments[slot].i > most) return false;
  }
  for (const View& view : views_) {
    if (!view.written) continue;
    const auto [begin, end] = view.hull(arguments);
    for (const View& other : views_) {
      const auto [other_begin, other_end] = other.hull(arguments);
      if (&other != &view && begin < other_end && other_begin < end) return false;
    }
  }
  return true;
}

}  // namespace cyoffload::launch
