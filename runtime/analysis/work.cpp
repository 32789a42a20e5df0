#include "analysis/work.hpp"

#include <map>

#include "ir/walk.hpp"

namespace cyoffload::analysis {

using namespace ir;

namespace {

constexpr double kGuessedTrips = 16;
constexpr int kMaxNodes = 40;  // Of a value that is followed to a loop's bounds.

class Estimator {
 public:
  explicit Estimator(const Region& region) {
    const std::set<VarId> assigned = assigned_in(region.body);
    for (VarId id = 0; id < static_cast<VarId>(region.variables.size()); ++id) {
      if (region.variables[id].in && !assigned.contains(id)) typical_[id] = region.read(id);
    }
    work.cycles = cost(region.body);
  }

  Work work;

 private:
  // Its value in a middling iteration, over `in` variables. Null if it depends on data.
  Expr typical(const Expr& expr) const {
    bool known = true;
    int nodes = 0;
    const Expr value = substitute(expr, typical_);
    for_each_node(expr, [&](const Expr& node) {
      known &= node->op != Op::Variable || typical_.contains(node->id);
    });
    for_each_node(value, [&](const Expr& node) {
      // The module computes the estimate before any check, so it must not trap.
      const bool divides = (node->op == Op::Div || node->op == Op::Rem) && node->type.is_integer();
      known &= ++nodes <= kMaxNodes && !(divides && as_integer(node->operands[1]).value_or(0) <= 0);
    });
    return known ? value : nullptr;
  }

  bool follows_counter(const Stmt& stmt) const {
    bool follows = false;
    for_each_read(stmt, [&](VarId id) { follows |= from_counter_.contains(id); });
    return follows;
  }

  void assign(const Stmt& stmt, const Expr& value) {
    if (follows_counter(stmt)) from_counter_.insert(stmt.var);
    if (value) {
      typical_[stmt.var] = value;
    } else {
      typical_.erase(stmt.var);
    }
  }

  Expr cost(const Block& block) {
    double flat = 0;
    Expr nested;
    for (const Stmt& stmt : block) {
      flat += stmt.touches_memory() ? 0.6 : stmt.kind == Kind::If ? 0.5 : 0;
      for_each_expr(stmt, [&](const Expr& expr) {
        for_each_node(expr, [&](const Expr& node) {
          flat += cycles_of(*node);
          work.uses_doubles |= node->type == kF64;
        });
      });
      if (stmt.kind == Kind::Set) assign(stmt, typical(stmt.operands[0]));
      if (stmt.kind == Kind::Load) assign(stmt, nullptr);
      if (stmt.unlikely || (stmt.body.empty() && stmt.otherwise.empty())) continue;
      const Expr inner = cost_inside(stmt);
      if (inner->op == Op::Constant) {
        flat += inner->value.f;
      } else {
        nested = nested ? add(nested, inner) : inner;
      }
    }
    return nested ? add(nested, real(flat)) : real(flat);
  }

  Expr cost_inside(const Stmt& stmt) {
    if (stmt.kind == Kind::Block) return cost(stmt.body);
    if (stmt.kind == Kind::If) {
      const Expr condition = follows_counter(stmt) ? nullptr : typical(stmt.operands[0]);
      const Expr taken = cost(stmt.body);
      const Expr skipped = cost(stmt.otherwise);
      work.uneven |= !condition && (taken->op != Op::Constant || skipped->op != Op::Constant);
      return condition ? select(condition, taken, skipped) : binary(Op::Max, taken, skipped);
    }
    const Expr trips = trips_of(stmt);
    return mul(trips, add(cost(stmt.body), real(0.5)));
  }

  Expr trips_of(const Stmt& loop) {
    const Expr begin = loop.kind == Kind::For ? typical(loop.operands[0]) : nullptr;
    const Expr end = loop.kind == Kind::For ? typical(loop.operands[1]) : nullptr;
    for (const VarId id : assigned_in(loop.body)) typical_.erase(id);
    const bool breaks =
        any_stmt(loop.body,
                 [&](const Stmt& stmt) {
                   return stmt.kind == Kind::If && !stmt.unlikely && escapes(stmt.body);
                 }) &&
        escapes(loop.body);
    work.depends_on_data |= !begin || !end || breaks;
    work.uneven |= work.depends_on_data || follows_counter(loop);
    if (!begin || !end) return real(kGuessedTrips);
    const Expr span = sub(end, begin);
    typical_[loop.var] = add(begin, binary(Op::Div, span, integer(2)));
    if (from_counter_.empty() || follows_counter(loop)) from_counter_.insert(loop.var);
    const Expr length = binary(Op::Max, cast(kF64, span), real(0));
    const auto step = static_cast<double>(loop.operands[2]->value.i);
    return step == 1 ? length : mul(length, real(1 / step));
  }

  std::map<VarId, Expr> typical_;
  std::set<VarId> from_counter_;  // They change with the region's own counter.
};

}  // namespace

double cycles_of(const Node& node) {
  switch (node.op) {
    case Op::Constant:
    case Op::Variable:
      return 0;
    case Op::Call:
      return node.function->cycles;
    case Op::Div:
    case Op::Rem:
      return node.type.is_float() ? 5 : 8;
    default:
      return node.type.is_float() ? 0.6 : 0.2;
  }
}

Work estimate_work(const Region& region) { return Estimator(region).work; }

}  // namespace cyoffload::analysis
