#include "transform/simd/checks.hpp"

#include <algorithm>

namespace cyoffload::transform {

using namespace ir;

namespace {

bool is_guard(const Stmt& stmt) {
  return stmt.kind == Kind::If && stmt.unlikely && stmt.otherwise.empty();
}

bool tests_sign(const Expr& condition, const Expr& value) {
  return value->type == kI64 && same(condition, less(value, integer(0)));
}

// The `index >= extent` of a guard on `index < 0 | index >= extent`, or null.
Expr upper_test(const Region& region, const Stmt& stmt) {
  if (!is_guard(stmt) || stmt.operands[0]->op != Op::Or) return nullptr;
  const Expr &low = stmt.operands[0]->operands[0], &high = stmt.operands[0]->operands[1];
  if (high->op != Op::Ge || !tests_sign(low, high->operands[0])) return nullptr;
  // Only an extent is known not to be negative.
  const bool is_extent = std::ranges::any_of(region.arrays, [&](const Array& array) {
    return std::ranges::any_of(array.extents,
                               [&](const Expr& extent) { return same(extent, high->operands[1]); });
  });
  return is_extent ? high : nullptr;
}

// Whether the block ends in a guard that only a negative `index` takes.
bool ends_in_wraparound(const Block& block, const Expr& index) {
  if (block.empty() || !is_guard(block.back())) return false;
  const Expr& condition = block.back().operands[0];
  if (tests_sign(condition, index)) return true;
  if (block.size() < 2) return false;
  const Stmt& copy = block[block.size() - 2];
  return copy.kind == Kind::Set && is_variable(index, copy.var) &&
         !mentions(copy.operands[0], copy.var) && tests_sign(condition, copy.operands[0]);
}

Block merged(const Region& region, Block block) {
  Block result;
  for (Stmt& stmt : block) {
    stmt.body = merged(region, std::move(stmt.body));
    stmt.otherwise = merged(region, std::move(stmt.otherwise));
    if (const Expr test = upper_test(region, stmt)) {
      const Expr& index = test->operands[0];
      stmt.operands[0] = binary(Op::Ge, cast(kU64, index), cast(kU64, test->operands[1]));
      if (ends_in_wraparound(result, index)) {
        result.back() = guard(stmt.operands[0], {result.back(), stmt});
        continue;
      }
    }
    result.push_back(std::move(stmt));
  }
  return result;
}

}  // namespace

Region merge_index_checks(Region region) {
  region.body = merged(region, std::move(region.body));
  return region;
}

}  // namespace cyoffload::transform
