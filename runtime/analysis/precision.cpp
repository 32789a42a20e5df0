#include "analysis/precision.hpp"

#include <cmath>
#include <map>

#include "ir/walk.hpp"

namespace cyoffload::analysis {

using namespace ir;

namespace {

using Calls = std::set<StmtId>;

// For each variable, and for each array under the complement of its number: the calls whose error
// it may carry.
using Sources = std::map<int, Calls>;

bool is_step(const Node& node) {
  if (node.op == Op::Call) return node.function->accuracy == Accuracy::Rounding;
  const bool converts = (node.op == Op::Cast || node.op == Op::Bitcast) && !node.type.is_float();
  // `x != x` asks only whether it is NaN, which all libraries agree on.
  const bool equates =
      (node.op == Op::Eq || node.op == Op::Ne) && !same(node.operands[0], node.operands[1]);
  return converts || equates;
}

void add_all(Sources& into, const Sources& more) {
  for (const auto& [key, calls] : more) into[key].insert(calls.begin(), calls.end());
}

// The present sources of all that the block may assign or write.
Sources changed_in(const Block& block, Sources& sources) {
  Sources found;
  for_each_stmt(block, [&](const Stmt& stmt) {
    if (stmt.assigns()) found[stmt.var] = sources[stmt.var];
    if (stmt.writes_memory()) found[~stmt.place.array] = sources[~stmt.place.array];
  });
  return found;
}

class Tracer {
 public:
  bool fastmath = false;
  Calls sensitive;

  void walk(const Block& block, Sources& sources) {
    for (const Stmt& stmt : block) {
      Calls calls;
      for_each_expr(stmt, [&](const Expr& expr) { calls.merge(trace(expr, stmt, sources)); });
      if (stmt.kind == Kind::Set) sources[stmt.var] = calls;
      if (stmt.kind == Kind::Load) sources[stmt.var] = sources[~stmt.place.array];
      if (stmt.writes_memory()) sources[~stmt.place.array].merge(calls);
      if (stmt.kind == Kind::Update && !stmt.element.is_float())
        sensitive.merge(sources[~stmt.place.array]);
      walk_parts(stmt, sources);
    }
  }

 private:
  void walk_parts(const Stmt& stmt, Sources& sources) {
    if (stmt.kind == Kind::If) {
      // Copying all the sources at each branch would take cubic time.
      Sources taken = changed_in(stmt.body, sources);
      walk(stmt.body, sources);
      for (auto& [key, calls] : taken) calls.swap(sources[key]);
      for (auto& [key, calls] : changed_in(stmt.otherwise, sources)) taken.try_emplace(key, calls);
      walk(stmt.otherwise, sources);
      add_all(sources, taken);
    } else if (stmt.is_loop()) {
      // What the loop reached on an earlier visit is kept, so that nested loops settle quickly.
      Sources& at_start = loops_[&stmt];
      add_all(at_start, sources);
      for (std::optional<Sources> before; before != at_start;) {
        before = sources = at_start;
        walk(stmt.body, sources);
        add_all(at_start, sources);
      }
      sources = at_start;
    } else if (stmt.kind == Kind::Block) {
      walk(stmt.body, sources);
      add_all(sources, exits_[stmt.number]);
    } else if (stmt.kind == Kind::Exit) {
      add_all(exits_[stmt.number], sources);
    }
  }

  Calls trace(const Expr& expr, const Stmt& stmt, const Sources& sources) {
    Calls calls;
    if (expr->op == Op::Variable && sources.contains(expr->id)) calls = sources.at(expr->id);
    for (const Expr& operand : expr->operands) calls.merge(trace(operand, stmt, sources));
    if (!fastmath && is_step(*expr) && !tests_for_special_value(*expr, stmt))
      sensitive.merge(calls);
    if (!expr->type.is_float()) return {};
    if (expr->op == Op::Call && expr->function->accuracy >= Accuracy::Approximate) {
      (expr->function->accuracy == Accuracy::HostOnly ? sensitive : calls).insert(stmt.id);
    }
    return calls;
  }

  // Cython's check for a zero divisor, or a test for infinity: no user relies on hitting these
  // through a cancellation that only one library gives.
  static bool tests_for_special_value(const Node& node, const Stmt& stmt) {
    if (!is_comparison(node.op) || node.operands[1]->op != Op::Constant) return false;
    const double value = node.operands[1]->value.f;
    return value == 0 ? stmt.unlikely : std::isinf(value);
  }

  std::map<const Stmt*, Sources> loops_;
  std::map<int, Sources> exits_;
};

}  // namespace

std::set<StmtId> needs_host_math(const Region& region) {
  Tracer tracer;
  tracer.fastmath = region.fastmath;
  Sources sources;
  tracer.walk(region.body, sources);
  return tracer.sensitive;
}

}  // namespace cyoffload::analysis
