#include "transform/simd/interchange.hpp"

#include <algorithm>

#include "analysis/liveness.hpp"
#include "ir/walk.hpp"
#include "transform/loops.hpp"

namespace cyoffload::transform {

using namespace ir;

namespace {

Block prefix_of(const Stmt& outer) { return Block(outer.body.begin(), outer.body.end() - 1); }

}  // namespace

const Stmt* sole_inner_loop(const Stmt& outer) {
  if (outer.body.empty() || outer.body.back().kind != Kind::For) return nullptr;
  const std::set<ArrayId> written = written_in(outer.body);
  const bool acts = any_stmt(prefix_of(outer), [&](const Stmt& stmt) {
    return stmt.kind != Kind::Set && stmt.kind != Kind::If &&
           (stmt.kind != Kind::Load || written.contains(stmt.place.array));
  });
  return acts || outer.body.back().id == kNoStmt ? nullptr : &outer.body.back();
}

bool can_interchange(const Stmt& outer) {
  const Stmt* inner = sole_inner_loop(outer);
  if (inner == nullptr || escapes(outer.body) || !analysis::carried_by(*inner).empty())
    return false;
  // Rows that share neither bound may have no column in common.
  const std::set<VarId> changed = changed_by(outer);
  return !mentions_any(inner->operands[0], changed) || !mentions_any(inner->operands[1], changed);
}

Region interchange(Region region, StmtId outer, const Expr& tile_rows) {
  replace_loop(region.body, outer, [&](Stmt rows) -> Block {
    const std::set<VarId> changed = changed_by(rows);
    const Block prefix = prefix_of(rows);
    Stmt columns = std::move(rows.body.back());
    const Expr tile = region.fresh("tile"), column = region.read(columns.var);
    const Expr begin = rows.operands[0], end = rows.operands[1];
    rows.operands[0] = tile;
    rows.operands[1] = binary(Op::Min, add(tile, tile_rows), end);
    rows.body = prefix;

    Block tiled;
    for (const int side : {0, 1}) {
      Expr& bound = columns.operands[side];
      if (!mentions_any(bound, changed)) continue;
      // The tile's columns are those of any of its rows.
      const Expr extreme = region.fresh("extreme");
      Block widening = prefix;
      widening.push_back(set(extreme->id, binary(side == 0 ? Op::Min : Op::Max, extreme, bound)));
      tiled = {
          set(extreme->id, columns.operands[1 - side]),
          for_loop(rows.var, rows.operands[0], rows.operands[1], integer(1), std::move(widening))};
      columns.body = {
          branch(binary(side == 0 ? Op::Ge : Op::Lt, column, bound), std::move(columns.body))};
      bound = extreme;
    }
    append(rows.body, std::move(columns.body));
    columns.body = {std::move(rows)};
    tiled.push_back(std::move(columns));
    return {for_loop(tile->id, begin, end, tile_rows, std::move(tiled))};
  });
  return region;
}

}  // namespace cyoffload::transform
