#include "transform/simd/align.hpp"

#include "transform/loops.hpp"
#include "transform/simd/shapes.hpp"

namespace cyoffload::transform {

using namespace ir;

namespace {

Stmt* first_ragged_loop(Block& block, const Shapes& shapes) {
  for (Stmt& stmt : block) {
    if (shapes.is_serial(stmt)) continue;
    if (stmt.kind == Kind::For &&
        !(shapes.of(stmt.operands[0]).uniform() && shapes.of(stmt.operands[1]).uniform())) {
      return &stmt;
    }
    for (Block* part : {&stmt.body, &stmt.otherwise}) {
      if (Stmt* found = first_ragged_loop(*part, shapes)) return found;
    }
  }
  return nullptr;
}

Block aligned(Region& region, Stmt loop, const Shapes& shapes) {
  const Expr begin = region.fresh("begin"), end = region.fresh("end"),
             counter = region.read(loop.var);
  Block result{set(begin->id, loop.operands[0]), set(end->id, loop.operands[1])};

  // A window has the same length in every lane.
  if (shapes.of(sub(loop.operands[1], loop.operands[0])).uniform()) {
    const Expr trip = region.fresh("trip");
    loop.body.insert(loop.body.begin(), set(loop.var, add(begin, trip)));
    loop.var = trip->id;
    loop.operands = {integer(0), sub(end, begin), integer(1)};
    result.push_back(std::move(loop));
    return result;
  }

  // In a triangle the lanes share the counter, and those that start later wait for it.
  const LaneShape start = shapes.of(loop.operands[0]);
  const bool triangle =
      !start.varying() && as_integer(start.stride) == 1 && shapes.of(loop.operands[1]).uniform();
  const int done = region.add_label();
  Block steps{branch(binary(Op::Ge, counter, end), {exit_to(done)})};
  append(steps, triangle ? Block{branch(binary(Op::Ge, counter, begin), std::move(loop.body))}
                         : std::move(loop.body));
  steps.push_back(set(counter->id, add(counter, integer(1))));
  result.push_back(set(counter->id, triangle ? intrinsic(kFirstLane, kI64, {begin}) : begin));
  result.push_back(labelled(done, {{.kind = Kind::Loop, .id = loop.id, .body = std::move(steps)}}));
  return result;
}

}  // namespace

// Each rewriting changes the shapes of what is inside it.
Region align_inner_loops(Region region, StmtId id) {
  for (Stmt& loop = *find_loop(region.body, id);;) {
    const Shapes shapes(region, loop);
    Stmt* ragged = first_ragged_loop(loop.body, shapes);
    if (ragged == nullptr) return region;
    *ragged = labelled(region.add_label(), aligned(region, *ragged, shapes));
  }
}

}  // namespace cyoffload::transform
