#include "compile/obstacles.hpp"

#include "analysis/precision.hpp"
#include "ir/walk.hpp"

namespace cyoffload::compile {

analysis::Finding gpu_obstacle(const ir::Region& region) {
  const std::set<ir::StmtId> calls = analysis::needs_host_math(region);
  if (calls.empty()) return {};
  const ir::Stmt& stmt = *ir::find_stmt(region.body, *calls.begin());
  const ir::MathFunction* function = nullptr;
  ir::for_each_expr(stmt, [&](const ir::Expr& expr) {
    ir::for_each_node(expr, [&](const ir::Expr& node) {
      if (node->op == ir::Op::Call &&
          (function == nullptr || node->function->accuracy > function->accuracy)) {
        function = node->function;
      }
    });
  });
  const std::string name(function->name);
  if (function->accuracy == ir::Accuracy::HostOnly) {
    return {.line = stmt.line,
            .reason = "a GPU's " + name +
                      "() is too far from the C library's.\nCompute it before the loop."};
  }
  return {
      .line = stmt.line,
      .reason =
          "the result of " + name +
          "() goes on to a rounding or to `==`, where a GPU's last digit could change the answer.\n"
          "If that does not matter, say so with `# cyoffload: fastmath=True`."};
}

}  // namespace cyoffload::compile
