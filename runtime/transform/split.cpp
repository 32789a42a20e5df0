#include "transform/split.hpp"

#include <algorithm>

#include "analysis/liveness.hpp"
#include "ir/walk.hpp"
#include "transform/loops.hpp"
#include "transform/results.hpp"

namespace cyoffload::transform {

using namespace ir;
using analysis::Variables;

namespace {

bool meets_in_memory(const DeviceRegion& device, const Stmt& loop) {
  std::set<ArrayId> arrays;
  for_each_stmt(loop.body, [&](const Stmt& stmt) {
    if (stmt.touches_memory()) arrays.insert(stmt.place.array);
  });
  return std::ranges::any_of(arrays, [&](ArrayId id) {
    return device.facts.arrays[id].sharing != analysis::Sharing::Accumulated &&
           conflicts_within(device.facts, loop.id, id) != analysis::Verdict::Independent;
  });
}

class Splitter {
 public:
  Splitter(DeviceRegion& device, const Stmt& loop)
      : region_(device.region),
        facts_(device.facts),
        body_(loop.body),
        ordered_(analysis::live_out_of(region_, loop)) {
    ordered_.merge(analysis::carried_by(loop));
  }

  std::optional<Split> run() {
    take_out_folds();
    while (spread_order(body_)) {
    }
    put_back_ordered_folds();
    changing_ = assigned_in(body_);
    part(body_, split_.parallel, split_.serial);
    // A check in the serial part could be what keeps the parallel part inside an array.
    if (overtakes_ || escapes(split_.serial)) return std::nullopt;
    give_own_variables();
    return std::move(split_);
  }

 private:
  // Whoever runs the parallel part may hold another row's values in the variables that it assigns.
  void give_own_variables() {
    std::map<VarId, VarId> renamed;
    for (const VarId id : assigned_in(split_.parallel)) {
      const auto is_partial = [&](const Split::Fold& fold) { return fold.partial->id == id; };
      if (!changing_.contains(id) || std::ranges::any_of(split_.folds, is_partial)) continue;
      renamed[id] = region_.add_variable(region_.variables[id].name, region_.variables[id].type);
    }
    split_.parallel = duplicate(region_, split_.parallel, renamed);
  }

  void take_out_folds() {
    std::erase_if(ordered_, [&](VarId id) {
      const Expr total = region_.read(id);
      const State* state = region_.state_of(id);
      const bool may_round = region_.fastmath || (state != nullptr && state->commutes);
      const std::optional<Op> op = folding_operation(body_, total, may_round);
      if (!op) return false;
      const Expr partial = region_.fresh("partial", total->type);
      body_ = duplicate(region_, body_, {{id, partial->id}});
      split_.folds.push_back({total, partial, *op});
      return true;
    });
  }

  // A partial value belongs to the parallel part, so one that the serial part adds to is no use.
  void put_back_ordered_folds() {
    std::erase_if(split_.folds, [&](const Split::Fold& fold) {
      if (!ordered_.contains(fold.partial->id)) return false;
      body_ = duplicate(region_, body_, {{fold.partial->id, fold.total->id}});
      ordered_.insert(fold.total->id);
      return true;
    });
  }

  // A branch that does not itself depend on the order can stand in both parts.
  bool can_be_parted(const Stmt& stmt) const {
    return stmt.kind == Kind::If && !mentions_any(stmt.operands[0], ordered_);
  }

  bool is_ordered(const Stmt& stmt) const {
    Variables used = assigned_in({stmt});
    used.merge(read_in({stmt}));
    return std::ranges::any_of(used, [&](VarId id) { return ordered_.contains(id); });
  }

  bool spread_order(const Block& block) {
    const size_t before = ordered_.size();
    for (const Stmt& stmt : block) {
      if (can_be_parted(stmt)) {
        spread_order(stmt.body);
        spread_order(stmt.otherwise);
      } else if (is_ordered(stmt)) {
        ordered_.merge(assigned_in({stmt}));
      }
    }
    return ordered_.size() > before;
  }

  // Those that the statement touches. All that share bytes count as one.
  std::set<ArrayId> changing_arrays(const Stmt& stmt) const {
    std::set<ArrayId> arrays;
    for_each_stmt({stmt}, [&](const Stmt& inner) {
      if (!inner.touches_memory()) return;
      const analysis::ArrayFacts& array = facts_.arrays[inner.place.array];
      if (array.written || array.aliased) arrays.insert(array.aliased ? -1 : inner.place.array);
    });
    return arrays;
  }

  void part(const Block& block, Block& parallel, Block& serial) {
    for (const Stmt& stmt : block) {
      if (!is_ordered(stmt)) {
        for (const ArrayId id : changing_arrays(stmt)) overtakes_ |= touched_late_.contains(id);
        parallel.push_back(stmt);
      } else if (can_be_parted(stmt)) {
        Stmt early = branch(hand_over(stmt.operands[0], parallel, true), {});
        Stmt late = early;
        part(stmt.body, early.body, late.body);
        part(stmt.otherwise, early.otherwise, late.otherwise);
        parallel.push_back(std::move(early));
        serial.push_back(std::move(late));
      } else {
        touched_late_.merge(changing_arrays(stmt));
        Stmt late = stmt;
        edit_exprs(late, [&](const Expr& expr) { return hand_over(expr, parallel, true); });
        for (Block* inside : {&late.body, &late.otherwise}) {
          // What lies inside may not run, so it must not be computed ahead: a division could trap.
          edit_stmts(*inside, [&](Stmt& inner) {
            edit_exprs(inner, [&](const Expr& expr) { return hand_over(expr, parallel, false); });
          });
        }
        serial.push_back(std::move(late));
      }
    }
  }

  // The expression for the serial part, with its unordered pieces computed by the parallel one.
  Expr hand_over(const Expr& expr, Block& parallel, bool whole_pieces) {
    if (!mentions_any(expr, changing_)) return expr;
    if (mentions_any(expr, ordered_) || (!whole_pieces && expr->op != Op::Variable)) {
      std::vector<Expr> operands;
      for (const Expr& operand : expr->operands)
        operands.push_back(hand_over(operand, parallel, whole_pieces));
      return operands.empty() ? expr : with_operands(expr, std::move(operands));
    }
    for (auto earlier = parallel.rbegin(); earlier != parallel.rend() && hands_over(*earlier);
         ++earlier) {
      if (same(earlier->operands[0], expr)) return region_.read(earlier->var);
    }
    split_.handed.push_back(region_.fresh("handed", expr->type));
    parallel.push_back(set(split_.handed.back()->id, expr));
    return split_.handed.back();
  }

  bool hands_over(const Stmt& stmt) const {
    return stmt.kind == Kind::Set && std::ranges::count(split_.handed, stmt.var, &Node::id) > 0;
  }

  Region& region_;
  const analysis::Facts& facts_;
  Block body_;
  Variables ordered_, changing_;
  std::set<ArrayId> touched_late_;
  bool overtakes_ = false;  // The parallel part would touch one of those too early.
  Split split_;
};

}  // namespace

std::optional<Split> split_loop(DeviceRegion& device, const Stmt& loop) {
  if (loop.id == kNoStmt || !device.facts.stmts[loop.id].reached ||
      device.facts.stmts[loop.id].counter < 0 || leaves_early(loop.body) ||
      device.has_private_memory(loop.body) || meets_in_memory(device, loop)) {
    return std::nullopt;
  }
  return Splitter(device, loop).run();
}

}  // namespace cyoffload::transform
