#include "transform/narrow.hpp"

#include <algorithm>

#include "analysis/access.hpp"
#include "ir/walk.hpp"

namespace cyoffload::transform {

using namespace ir;

namespace {

// On the device an array is no larger than on the host, or than it would be without gaps.
bool fits(const analysis::ArrayFacts& array, int64_t itemsize) {
  auto dense = static_cast<double>(itemsize);
  double span = dense;
  for (size_t axis = 0; axis < array.extents.size(); ++axis) {
    dense *= static_cast<double>(array.extents[axis]);
    span += static_cast<double>(array.extents[axis]) *
            static_cast<double>(std::abs(array.strides[axis]));
  }
  return std::max(dense, span) < 0x1p31;
}

// There the compiler steps a pointer, which is cheaper still.
bool steps_in_a_loop(const analysis::Access& access, const DeviceRegion& device) {
  const StmtId loop = access.loops.back();
  return std::ranges::count(device.grid, loop, &GridAxis::loop) == 0 &&
         !from_data(access.address, device.facts.symbols);
}

}  // namespace

void narrow_offsets(DeviceRegion& device) {
  edit_stmts(device.region.body, [&](Stmt& stmt) {
    const analysis::Access* access = stmt.touches_memory() ? device.facts.access(stmt) : nullptr;
    if (access == nullptr || !access->in_bounds || !access->by_index ||
        steps_in_a_loop(*access, device))
      return;
    if (device.keeps_going && !access->constraints.empty()) return;
    const Array& array = device.region.arrays[stmt.place.array];
    if (array.storage != Storage::View ||
        !fits(device.facts.arrays[access->array()], array.itemsize))
      return;
    Expr offset = integer(0, kI32);
    for (int axis = 0; axis < array.rank(); ++axis) {
      // A constant stride becomes part of the instruction.
      if (as_integer(array.strides[axis])) continue;
      offset =
          add(offset, mul(cast(kI32, stmt.place.indexes[axis]), cast(kI32, array.strides[axis])));
      stmt.place.indexes[axis] = integer(0);
    }
    stmt.place.offset = add(stmt.place.offset, cast(kI64, offset));
  });
}

}  // namespace cyoffload::transform
