#pragma once

#include "transform/closed_forms.hpp"
#include "transform/device_region.hpp"

namespace cyoffload::transform {

// One of the two loops of a tile.
struct TileAxis {
  ir::VarId counter = -1;
  ir::Expr first, last;  // The tile's first iteration, and the loop's last.
  ir::Expr position;     // Of this copy in the tile.
};

// Cuts each inner loop that reads operands along an axis into stretches. The group loads a
// stretch's operands into its memory together, neighbours reading neighbours, and the loop reads
// them there. False if no loop gains.
bool stage_operands(DeviceRegion& device, const std::array<TileAxis, 2>& axes,
                    const ClosedForms& forms);

}  // namespace cyoffload::transform
