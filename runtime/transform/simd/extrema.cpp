#include "transform/simd/extrema.hpp"

#include "ir/walk.hpp"

namespace cyoffload::transform {

using namespace ir;

namespace {

Expr as_extremum(const Expr& node) {
  if (node->op != Op::Select || !node->type.is_integer()) return node;
  const Expr &test = node->operands[0], &chosen = node->operands[1], &other = node->operands[2];
  const bool is_less = test->op == Op::Lt || test->op == Op::Le;
  if (!is_less && test->op != Op::Gt && test->op != Op::Ge) return node;
  const Expr &low = test->operands[is_less ? 0 : 1], &high = test->operands[is_less ? 1 : 0];
  if (same(chosen, low) && same(other, high)) return binary(Op::Min, chosen, other);
  if (same(chosen, high) && same(other, low)) return binary(Op::Max, chosen, other);
  return node;
}

}  // namespace

Region recognise_extrema(Region region) {
  rewrite(region.body, as_extremum);
  return region;
}

}  // namespace cyoffload::transform
