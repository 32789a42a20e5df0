#include "transform/simd/jam.hpp"

#include "transform/jam.hpp"
#include "transform/loops.hpp"

namespace cyoffload::transform {

using namespace ir;

Region unroll_and_jam(Region region, StmtId id, int count) {
  replace_loop(region.body, id, [&](Stmt loop) -> Block {
    const Expr counter = region.fresh("rows");
    Block body = jam_iterations(region, loop, counter, integer(1), count);
    const Expr begin = loop.operands[0], end = loop.operands[1];
    const Expr rest = sub(end, binary(Op::Rem, sub(end, begin), integer(count)));
    loop.operands[0] = rest;
    return {for_loop(counter->id, begin, rest, integer(count), std::move(body)), std::move(loop)};
  });
  return region;
}

}  // namespace cyoffload::transform
