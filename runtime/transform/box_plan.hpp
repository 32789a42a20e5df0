// Which parts of arrays a group's tile of the grid touches, and whether staging them pays.
#pragma once

#include <vector>

#include "transform/device_region.hpp"

namespace cyoffload::transform {

// The elements of one array that some of its accesses touch during a tile.
struct TileBox {
  // The index is `low` to `high`, plus the iteration's number along an axis of the grid, if any.
  struct Side {
    int grid_axis = -1;
    int64_t low = 0, high = 0;
  };

  ir::ArrayId array = -1;
  std::vector<Side> sides;
  std::vector<const analysis::Access*> accesses;
  bool written = false;    // Then the tile writes all of it, and reads none.
  bool scattered = false;  // Neighbouring threads would waste much of each transaction.
  double uses = 0;         // Accesses in one iteration.
  int word = 1;            // The bytes in which it is copied.

  int64_t length(size_t side, const DeviceRegion& device) const;
  // How often each element is used.
  double reuse(const DeviceRegion& device) const;
};

// For the grid as it is set: those that are scattered, or used more than once.
std::vector<TileBox> find_boxes(const DeviceRegion& device);

}  // namespace cyoffload::transform
