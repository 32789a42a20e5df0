#include "transform/simd/lane_scratch.hpp"

#include "ir/walk.hpp"
#include "transform/loops.hpp"

namespace cyoffload::transform {

using namespace ir;

std::optional<Region> give_iterations_scratch(Region region, const analysis::Facts& facts,
                                              analysis::Assumptions& assumptions) {
  const size_t arrays = region.arrays.size();
  Stmt& loop = *find_loop(region.body, facts.region->loop().id);
  for (ArrayId id = 0; id < std::ssize(facts.arrays); ++id) {
    const Array shared = region.arrays[id];
    if (facts.arrays[id].sharing != analysis::Sharing::Scratch || !shared.on_host()) continue;
    if (!shared.dead) return std::nullopt;
    const ArrayId own =
        region.add_array({.name = shared.name, .storage = Storage::Local, .stands_for = id});
    // Lanes' copies are interleaved by the element, which an unknown stride might cut.
    std::set<VarId> strides;
    for (const Expr& stride : shared.strides) {
      if (stride->op == Op::Variable) strides.insert(stride->id);
    }
    bool is_whole = true;
    edit_stmts(loop.body, [&](Stmt& stmt) {
      if (stmt.place.array != id) return;
      stmt.place = {own, {}, byte_offset(region, stmt.place)};
      is_whole &= !mentions_any(stmt.place.offset, strides);
    });
    if (!is_whole) return std::nullopt;
    loop.body.insert(loop.body.begin(), {.kind = Kind::Allocate, .place = {own}});
    assumptions.scratch.insert(id);
  }
  if (region.arrays.size() == arrays) return std::nullopt;
  return region;
}

}  // namespace cyoffload::transform
