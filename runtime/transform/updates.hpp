// An Update as the two accesses that it stands for.
#pragma once

#include "ir/region.hpp"

namespace cyoffload::transform {

// A load into `held`, and then a store. Both keep the update's number.
inline ir::Block load_and_store(const ir::Stmt& update, const ir::Expr& held) {
  ir::Block parts{ir::load(held->id, update.element, update.place),
                  ir::store(update.place, ir::updated_value(update, held))};
  for (ir::Stmt& part : parts) part.id = update.id;
  return parts;
}

}  // namespace cyoffload::transform
