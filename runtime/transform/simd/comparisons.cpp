#include "transform/simd/comparisons.hpp"

#include <cmath>

#include "ir/walk.hpp"

namespace cyoffload::transform {

using namespace ir;

namespace {

Expr narrowed(const Expr& node) {
  if (!is_comparison(node->op)) return node;
  const bool literal_first = node->operands[0]->op == Op::Constant;
  const Expr &literal = node->operands[!literal_first], &wide = node->operands[literal_first];
  if (literal->op != Op::Constant || wide->op != Op::Cast || wide->type != kF64 ||
      wide->operands[0]->type != kF32)
    return node;
  const double bound = literal->value.f;
  auto near = static_cast<float>(bound);
  if (bound != 0 && !std::isnormal(near)) return node;
  if (near != bound) {
    if (node->op == Op::Eq || node->op == Op::Ne) return node;
    // `x < bound` and `x >= bound` part the floats at the one above, and the others below.
    const bool above = (node->op == Op::Lt || node->op == Op::Ge) != literal_first;
    if ((near > bound) != above) near = std::nextafter(near, above ? INFINITY : -INFINITY);
  }
  const Expr narrow = real(near, kF32);
  return literal_first ? binary(node->op, narrow, wide->operands[0])
                       : binary(node->op, wide->operands[0], narrow);
}

}  // namespace

Region narrow_comparisons(Region region) {
  rewrite(region.body, narrowed);
  return region;
}

}  // namespace cyoffload::transform
