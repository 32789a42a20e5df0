#include "transform/zeros.hpp"

#include <cmath>

#include "ir/walk.hpp"
#include "transform/group_reduce.hpp"

namespace cyoffload::transform {

using namespace ir;

void hide_zeros(DeviceRegion& device) {
  const Expr bits = device.pass_fact("zero", 0);
  const auto hide = [&](const Expr& node) {
    if (node->op != Op::Constant || !node->type.is_float() || node->value.f != 0) return node;
    const Expr zero = from_slot(node->type, bits);
    return std::signbit(node->value.f) ? unary(Op::Neg, zero) : zero;
  };
  edit_stmts(device.region.body, [&](Stmt& stmt) {
    edit_exprs(stmt, [&](const Expr& expr) { return rewrite(expr, hide); });
  });
}

}  // namespace cyoffload::transform
