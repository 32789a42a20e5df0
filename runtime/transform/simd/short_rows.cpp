#include "transform/simd/short_rows.hpp"

#include "ir/walk.hpp"
#include "transform/loops.hpp"

namespace cyoffload::transform {

using namespace ir;

namespace {

constexpr int kLengths[] = {2, 3, 4};
constexpr int kMostStatements = 16;

bool is_innermost(const Stmt& stmt) {
  return stmt.kind == Kind::For && as_integer(stmt.operands[2]) == 1 && !has_loop(stmt.body);
}

// The first innermost loop whose bounds are the same for all rows, and may be 0 and a length.
const Stmt* find_row(const Stmt& rows) {
  const std::set<VarId> changed = changed_by(rows);
  const auto is_steady = [&](const Expr& bound) {
    return !mentions_any(bound, changed) && !may_trap(bound);
  };
  const Stmt* row = nullptr;
  any_stmt(rows.body, [&](const Stmt& stmt) {
    if (is_innermost(stmt) && is_steady(stmt.operands[0]) && is_steady(stmt.operands[1]) &&
        as_integer(stmt.operands[0]).value_or(0) == 0 && !as_integer(stmt.operands[1])) {
      row = &stmt;
    }
    return row != nullptr;
  });
  return row;
}

// Written out, `if d < least: least, where = d, j` becomes branches, which data then mispredicts.
bool sets_record(const Stmt& stmt) {
  return stmt.kind == Kind::If && !stmt.unlikely &&
         mentions_any(stmt.operands[0], assigned_in(stmt.body)) && stmt.body.size() > 1;
}

bool is_light(const Stmt& rows) {
  int statements = 0;
  const bool unfit = any_stmt(rows.body, [&](const Stmt& stmt) {
    ++statements;
    return stmt.kind == Kind::Allocate || sets_record(stmt);
  });
  return !unfit && statements <= kMostStatements;
}

Block unrolled(Region& region, const Stmt& rows, const Stmt& row, int length) {
  Block version = duplicate(region, {rows});
  replace_stmts(version, [&](Stmt stmt) -> Block {
    if (!is_innermost(stmt) || !same(stmt.operands[0], row.operands[0]) ||
        !same(stmt.operands[1], row.operands[1])) {
      return {std::move(stmt)};
    }
    Block steps;
    for (int k = 0; k < length; ++k) {
      Block step = duplicate(region, stmt.body);
      substitute(step, {{stmt.var, integer(k)}});
      append(steps, std::move(step));
    }
    return steps;
  });
  return version;
}

}  // namespace

Region unroll_short_rows(Region region, StmtId id) {
  const Stmt* found = find_loop(region.body, id);
  if (found == nullptr || !is_light(*found) || find_row(*found) == nullptr) return region;
  const Stmt rows = *found, &row = *find_row(rows);
  Block versions{rows};
  for (const int length : kLengths) {
    const Expr fits = both(binary(Op::Eq, row.operands[0], integer(0)),
                           binary(Op::Eq, row.operands[1], integer(length)));
    versions = {branch(fits, unrolled(region, rows, row, length), std::move(versions))};
  }
  replace_loop(region.body, id, [&](const Stmt&) { return versions; });
  return region;
}

}  // namespace cyoffload::transform
