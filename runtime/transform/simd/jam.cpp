#include "transform/simd/jam.hpp"

#include <algorithm>

#include "ir/walk.hpp"
#include "transform/simd/loops.hpp"

namespace cyoffload::transform {

using namespace ir;

namespace {

// `copies` are the same statements but for their variables.
Block jammed(const std::vector<Block>& copies, Region& region) {
  Block result;
  for (size_t index = 0; index < copies[0].size(); ++index) {
    const Stmt& first = copies[0][index];
    const bool shared = (first.kind == Kind::For || first.kind == Kind::If) && has_loop({first}) &&
                        !escapes(first.body) && !escapes(first.otherwise) &&
                        std::ranges::equal(first.operands, copies[1][index].operands, same);
    std::vector<Block> bodies, otherwises;
    for (const Block& copy : copies) {
      const Stmt& stmt = copy[index];
      if (!shared) result.push_back(stmt);
      bodies.push_back(stmt.body);
      otherwises.push_back(stmt.otherwise);
      if (stmt.kind == Kind::For) substitute(bodies.back(), {{stmt.var, region.read(first.var)}});
    }
    if (!shared) continue;
    result.push_back(first);
    result.back().body = jammed(bodies, region);
    result.back().otherwise = jammed(otherwises, region);
  }
  return result;
}

}  // namespace

Region unroll_and_jam(Region region, StmtId id, int count) {
  replace_loop(region.body, id, [&](Stmt loop) -> Block {
    const Expr counter = region.read(region.add_variable("rows", kI64));
    std::vector<Block> copies;
    for (int copy = 0; copy < count; ++copy) {
      std::map<VarId, VarId> renamed;
      for (const VarId var : assigned_in(loop.body)) {
        renamed[var] = region.add_variable(region.variables[var].name, region.variables[var].type);
      }
      copies.push_back(duplicate(region, loop.body, renamed));
      substitute(copies.back(), {{loop.var, add(counter, integer(copy))}});
    }
    const Expr begin = loop.operands[0], end = loop.operands[1];
    const Expr rest = sub(end, binary(Op::Rem, sub(end, begin), integer(count)));
    loop.operands[0] = rest;
    return {for_loop(counter->id, begin, rest, integer(count), jammed(copies, region)),
            std::move(loop)};
  });
  return region;
}

}  // namespace cyoffload::transform
