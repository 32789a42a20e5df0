#include "transform/fence.hpp"

#include "ir/walk.hpp"
#include "transform/device_region.hpp"

namespace cyoffload::transform {

using namespace ir;

namespace {

bool is_barrier(const Stmt& stmt) {
  return stmt.kind == Kind::Effect && same(stmt.operands[0], DeviceRegion::barrier().operands[0]);
}

void add_barrier(Block& block) {
  if (block.empty() || !is_barrier(block.back())) block.push_back(DeviceRegion::barrier());
}

void fence_into(Block& result, Block block) {
  for (Stmt& stmt : block) {
    if (is_barrier(stmt)) {
      add_barrier(result);
    } else if (!any_stmt(stmt.body, is_barrier) && !any_stmt(stmt.otherwise, is_barrier)) {
      result.push_back(std::move(stmt));
    } else {
      for (Block* part : {&stmt.body, &stmt.otherwise}) {
        if (part->empty()) continue;
        Block fenced{DeviceRegion::barrier()};
        fence_into(fenced, std::move(*part));
        add_barrier(fenced);
        *part = std::move(fenced);
      }
      add_barrier(result);
      result.push_back(std::move(stmt));
      add_barrier(result);
    }
  }
}

}  // namespace

void fence_barriers(Block& block) {
  Block fenced;
  fence_into(fenced, std::move(block));
  block = std::move(fenced);
}

}  // namespace cyoffload::transform
