#include "transform/strip.hpp"

#include <algorithm>
#include <utility>

#include "ir/walk.hpp"
#include "transform/jam.hpp"
#include "transform/updates.hpp"

namespace cyoffload::transform {

using namespace ir;

namespace {

// No compiler moves one copy's load above another's store, so the loads must come first.
void separate_loads_from_stores(DeviceRegion& device, Block& block) {
  replace_stmts(block, [&](Stmt stmt) -> Block {
    if (stmt.kind != Kind::Update ||
        device.facts.arrays[stmt.place.array].sharing == analysis::Sharing::Accumulated) {
      return {std::move(stmt)};
    }
    return load_and_store(stmt, device.region.fresh("held", stmt.element));
  });
}

}  // namespace

bool can_run_in_strips(const DeviceRegion& device) {
  return !device.has_private_memory(device.region.body) &&
         std::ranges::all_of(device.region.state, &State::commutes);
}

Block run_in_strips(DeviceRegion& device, Stmt loop, int copies, const Expr& gap,
                    analysis::Variables common) {
  loop.number = 1;  // Working out an unrolled trip count would take a division.
  if (copies == 1) return {std::move(loop)};
  Region& region = device.region;
  const Expr first = region.fresh("strip");
  const Expr end = region.fresh("end");
  Stmt ragged = for_loop(loop.var, first, end, gap, loop.body);
  ragged.number = 1;
  separate_loads_from_stores(device, loop.body);
  Block whole = jam_iterations(region, loop, first, gap, copies, std::move(common));
  const Expr fits = less(add(first, mul(integer(copies - 1), gap)), end);
  loop.var = first->id;
  loop.body = {branch(fits, std::move(whole), {std::move(ragged)})};
  const Stmt bound = set(end->id, std::exchange(loop.operands[1], end));
  return {bound, std::move(loop)};
}

}  // namespace cyoffload::transform
