#include "transform/inductions.hpp"

#include "ir/walk.hpp"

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
    // It is computed before the loop, where a division could trap although the loop never runs.
    fixed &= node->op != Op::Div && node->op != Op::Rem &&
             !(node->op == Op::Variable && assignments.contains(node->id));
  });
  if (!fixed) return nullptr;
  return value->op == Op::Add ? value->operands[1] : unary(Op::Neg, value->operands[1]);
}

bool exits_early(Stmt loop) {
  // After a failure nothing reads the variables.
  replace_stmts(loop.body, [](Stmt stmt) {
    return stmt.kind == Kind::Fail ? Block{} : Block{std::move(stmt)};
  });
  return escapes(loop.body);
}

Block solve(Region& region, Stmt loop) {
  if (loop.kind != Kind::For || as_integer(loop.operands[2]) != 1 || exits_early(loop))
    return {std::move(loop)};
  std::map<VarId, int> assignments{{loop.var, 1}};
  for_each_stmt(loop.body, [&](const Stmt& stmt) {
    if (stmt.assigns()) ++assignments[stmt.var];
  });
  Block before;
  Block after;
  Block at_start;
  const auto saved = [&](const std::string& name, const Expr& value) {
    before.push_back(set(region.add_variable(name, value->type), value));
    return region.read(before.back().var);
  };
  for (const Stmt& stmt : loop.body) {
    const Expr step = fixed_step(stmt, assignments);
    // A result is better left as the reduction that it may be.
    if (!step || region.variables[stmt.var].out) continue;
    const Expr first = saved(region.variables[stmt.var].name + ".first", region.read(stmt.var));
    const Expr begin = saved("begin", loop.operands[0]);
    const Expr trips = saved("trips", binary(Op::Max, sub(loop.operands[1], begin), integer(0)));
    const auto after_steps = [&](const Expr& steps) {
      return set(stmt.var, add(first, mul(cast(step->type, steps), step)));
    };
    at_start.push_back(after_steps(sub(region.read(loop.var), begin)));
    after.push_back(after_steps(trips));
  }
  loop.body.insert(loop.body.begin(), at_start.begin(), at_start.end());
  before.push_back(std::move(loop));
  append(before, std::move(after));
  return before;
}

}  // namespace

Region solve_inductions(Region region) {
  Block body = std::move(region.loop().body);
  replace_stmts(body, [&](Stmt stmt) { return solve(region, std::move(stmt)); });
  region.loop().body = std::move(body);
  return region;
}

}  // namespace cyoffload::transform
