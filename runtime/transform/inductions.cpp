#include "transform/inductions.hpp"

#include "ir/walk.hpp"
#include "transform/loops.hpp"

namespace cyoffload::transform {

using namespace ir;

namespace {

// What the statement adds to its own variable, if that is the same in every iteration.
Expr fixed_step(const Stmt& stmt, const std::map<VarId, int>& assignments) {
  if (stmt.kind != Kind::Set || assignments.at(stmt.var) != 1) return nullptr;
  const Expr& value = stmt.operands[0];
  if (!value->type.is_integer() || (value->op != Op::Add && value->op != Op::Sub)) return nullptr;
  if (!is_variable(value->operands[0], stmt.var)) return nullptr;
  bool fixed = true;
  for_each_node(value->operands[1], [&](const Expr& node) {
    // It is computed outside the loop, where a division could trap although the loop never runs.
    fixed &= node->op != Op::Div && node->op != Op::Rem &&
             !(node->op == Op::Variable && assignments.contains(node->id));
  });
  if (!fixed) return nullptr;
  return value->op == Op::Add ? value->operands[1] : unary(Op::Neg, value->operands[1]);
}

Block solve(Region& region, Stmt loop) {
  // After a failure nothing reads the variables.
  if (loop.kind != Kind::For || as_integer(loop.operands[2]) != 1 || leaves_early(loop.body))
    return {std::move(loop)};
  std::map<VarId, int> assignments{{loop.var, 1}};
  for_each_stmt(loop.body, [&](const Stmt& stmt) {
    if (stmt.assigns()) ++assignments[stmt.var];
  });
  bool bounds_change = false;
  for_each_read(loop, [&](VarId id) { bounds_change |= assignments.contains(id); });
  if (bounds_change) return {std::move(loop)};
  const Expr begin = loop.operands[0];
  const Expr trips = binary(Op::Max, sub(loop.operands[1], begin), integer(0));
  Block body;
  Block after;
  std::map<VarId, VarId> renamed;
  for (const Stmt& stmt : loop.body) {
    const Expr step = fixed_step(stmt, assignments);
    // A result is better left as the reduction that it may be.
    if (!step || region.variables[stmt.var].out) continue;
    const auto after_steps = [&](const Expr& steps) {
      return add(region.read(stmt.var), mul(cast(step->type, steps), step));
    };
    // The variable itself takes one step after the loop, which an outer loop can solve in turn.
    renamed[stmt.var] = region.add_variable(region.variables[stmt.var].name, step->type);
    body.push_back(set(renamed[stmt.var], after_steps(sub(region.read(loop.var), begin))));
    after.push_back(set(stmt.var, after_steps(trips)));
  }
  if (renamed.empty()) return {std::move(loop)};
  append(body, duplicate(region, loop.body, renamed));
  loop.body = std::move(body);
  after.insert(after.begin(), std::move(loop));
  return after;
}

}  // namespace

Region solve_inductions(Region region) {
  Block body = std::move(region.loop().body);
  replace_stmts(body, [&](Stmt stmt) { return solve(region, std::move(stmt)); });
  region.loop().body = std::move(body);
  return region;
}

}  // namespace cyoffload::transform
