#include "transform/results.hpp"

#include <algorithm>
#include <cmath>
#include <tuple>
#include <utility>

#include "ir/evaluate.hpp"
#include "ir/walk.hpp"
#include "transform/loops.hpp"
#include "transform/records.hpp"

namespace cyoffload::transform {

using namespace ir;

namespace {

bool only_used_in(const Block& block, VarId id, const std::function<bool(const Stmt&)>& allowed) {
  return !any_stmt(block,
                   [&](const Stmt& stmt) { return uses_variable(stmt, id) && !allowed(stmt); });
}

// Whether `expr` is the variable with other values folded in by `op`, perhaps in a wider type.
bool folds_into(const Expr& expr, const Expr& var, Op op) {
  if (same(expr, var)) return true;
  const Type type = expr->type;
  if (type.is_float() != var->type.is_float() || type.bytes() < var->type.bytes()) return false;
  if (expr->op == Op::Cast)
    return op != Op::Min && op != Op::Max && !var->type.is_bool() &&
           folds_into(expr->operands[0], var, op);
  if (expr->op != op && !(expr->op == Op::Sub && op == Op::Add)) return false;
  const Expr& left = expr->operands[0];
  const Expr& right = expr->operands[1];
  if (!mentions(right, var->id)) return folds_into(left, var, op);
  return expr->op != Op::Sub && !mentions(left, var->id) && folds_into(right, var, op);
}

// `if x > m: m = x`, in any of its spellings.
struct Record {
  Op beats;  // How the new value compares with the old.
  Expr value;
};

Op mirrored(Op op) {
  return op == Op::Lt ? Op::Gt : op == Op::Gt ? Op::Lt : op == Op::Le ? Op::Ge : Op::Le;
}

std::optional<Record> record_in(const Expr& condition, const Expr& var) {
  if (condition->op < Op::Lt || condition->op > Op::Ge) return std::nullopt;
  const Expr& left = condition->operands[0];
  const Expr& right = condition->operands[1];
  if (same(right, var) && !mentions(left, var->id)) return Record{condition->op, left};
  if (same(left, var) && !mentions(right, var->id)) return Record{mirrored(condition->op), right};
  return std::nullopt;
}

class Results {
 public:
  explicit Results(Region& region) : region_(region), counter_(region.read(region.loop().var)) {}

  void run() {
    const std::set<VarId> assigned = assigned_in(region_.body);
    std::vector<VarId> results;
    for (VarId id = 0; id < static_cast<VarId>(region_.variables.size()); ++id) {
      Variable& var = region_.variables[id];
      var.out &= assigned.contains(id);
      if (var.out) results.push_back(id);
      if (std::exchange(var.reorder, false)) may_reorder_.insert(id);
    }
    for (const VarId id : results) {
      const bool carried = reduce(id) || keep_extremum(id);
      region_.variables[id].reorder = carried;
    }
    for (const VarId id : results) {
      if (!region_.state_of(id)) keep_last(id);
    }
  }

 private:
  Expr add_state(VarId id, Expr identity, bool commutes = false) {
    const Variable var = region_.variables[id];
    const VarId incoming = region_.add_variable(var.name + ".incoming", var.type);
    region_.state.push_back({id, incoming, std::move(identity), commutes});
    return region_.read(incoming);
  }

  // The iteration that last assigned the variable, or -1. Returns it and its incoming value.
  std::pair<Expr, Expr> add_stamp(VarId id) {
    const VarId stamp = region_.add_variable(region_.variables[id].name + ".stamp", kI64);
    replace_stmts(region_.loop().body, [&](Stmt stmt) -> Block {
      if (!stmt.assigns() || stmt.var != id) return {std::move(stmt)};
      return {std::move(stmt), set(stamp, counter_)};
    });
    return {region_.read(stamp), add_state(stamp, integer(-1))};
  }

  bool reduce(VarId id) {
    const Expr var = region_.read(id);
    const bool may_round = may_reorder_.contains(id) || region_.fastmath;
    const auto op = folding_operation(region_.body, var, may_round);
    if (!op) return false;
    region_.merge.push_back(
        set(id, binary(*op, var, add_state(id, identity_of(*op, var->type), true))));
    return true;
  }

  bool keep_extremum(VarId id) {
    if (region_.state_of(id)) return false;
    spell_records_alike(region_, id);
    return reduce_by_function(id, "fmin") || reduce_by_function(id, "fmax") || track_extremum(id);
  }

  bool reduce_by_function(VarId id, std::string_view name) {
    const Expr var = region_.read(id);
    const MathFunction* function = find_math_function(name);
    const bool folds = only_used_in(region_.body, id, [&](const Stmt& stmt) {
      if (stmt.kind != Kind::Set || stmt.var != id || stmt.operands[0]->function != function)
        return false;
      const std::vector<Expr>& operands = stmt.operands[0]->operands;
      return std::ranges::any_of(operands,
                                 [&](const Expr& operand) { return same(operand, var); }) &&
             mentions(operands[0], id) != mentions(operands[1], id);
    });
    if (!folds) return false;
    region_.merge.push_back(
        set(id, call(*function, {var, add_state(id, real(NAN, var->type), true)})));
    return true;
  }

  // The variables that a branch records along with a new extremum; nothing if it does anything
  // else.
  std::optional<std::set<VarId>> recorded_by(const Stmt& stmt, const Expr& var,
                                             const Record& record) const {
    std::set<VarId> recorded;
    for (const Stmt& inner : stmt.body) {
      if (inner.kind != Kind::Set || !region_.variables[inner.var].out ||
          !recorded.insert(inner.var).second)
        return std::nullopt;
      if (inner.var == var->id && !same(inner.operands[0], record.value)) return std::nullopt;
    }
    return recorded.contains(var->id) && stmt.otherwise.empty() ? std::optional(recorded)
                                                                : std::nullopt;
  }

  bool track_extremum(VarId id) {
    const Expr var = region_.read(id);
    std::optional<Op> beats;
    std::optional<std::set<VarId>> recorded;
    std::set<const Stmt*> uses;
    const bool disagree = any_stmt(region_.body, [&](const Stmt& stmt) {
      const auto record = stmt.kind == Kind::If ? record_in(stmt.operands[0], var) : std::nullopt;
      if (!record) return false;
      const auto own = recorded_by(stmt, var, *record);
      uses.insert(&stmt);
      for (const Stmt& inner : stmt.body) uses.insert(&inner);
      if (!beats) std::tie(beats, recorded) = std::pair(record->beats, own);
      return !own || beats != record->beats || recorded != own;
    });
    if (disagree || !beats) return false;
    for (const VarId member : *recorded) {
      const bool confined = only_used_in(region_.body, member, [&](const Stmt& stmt) {
        return uses.contains(&stmt) &&
               (!reads_variable(stmt, member) || (member == id && stmt.kind == Kind::If));
      });
      if (!confined || region_.state_of(member)) return false;
    }
    merge_extremum(id, *beats, *recorded);
    return true;
  }

  // Between equal values the stamps decide as the order of iterations would have, since 0 equals -0
  // and other variables may be recorded with them.
  void merge_extremum(VarId id, Op beats, const std::set<VarId>& recorded) {
    const Expr var = region_.read(id);
    const bool is_maximum = beats == Op::Gt || beats == Op::Ge;
    const bool first_wins = beats == Op::Gt || beats == Op::Lt;
    const auto [stamp, their_stamp] = add_stamp(id);
    Block take{set(stamp->id, their_stamp)};
    Expr theirs;
    for (const VarId member : recorded) {
      const Type type = region_.variables[member].type;
      const Expr incoming =
          add_state(member, member == id ? identity_of(is_maximum ? Op::Max : Op::Min, type)
                                         : constant(type, {}));
      take.push_back(set(member, incoming));
      if (member == id) theirs = incoming;
    }
    const Expr wins_tie =
        both(binary(Op::Eq, theirs, var), binary(first_wins ? Op::Lt : Op::Gt, their_stamp, stamp));
    const Expr wins = either(binary(is_maximum ? Op::Gt : Op::Lt, theirs, var), wins_tie);
    region_.merge.push_back(branch(both(less(integer(-1), their_stamp), wins), std::move(take)));
  }

  void keep_last(VarId id) {
    const auto [stamp, their_stamp] = add_stamp(id);
    const Expr theirs = add_state(id, constant(region_.variables[id].type, {}));
    region_.merge.push_back(
        branch(less(stamp, their_stamp), {set(id, theirs), set(stamp->id, their_stamp)}));
  }

  Region& region_;
  Expr counter_;
  std::set<VarId> may_reorder_;
};

}  // namespace

std::optional<Op> folding_operation(const Block& block, const Expr& var, bool may_round) {
  for (const Op op : {Op::Add, Op::Mul, Op::And, Op::Or, Op::Xor, Op::Min, Op::Max}) {
    if (var->type.is_float() && (!may_round || (op != Op::Add && op != Op::Mul))) continue;
    const bool folds = only_used_in(block, var->id, [&](const Stmt& stmt) {
      return stmt.kind == Kind::Set && stmt.var == var->id && folds_into(stmt.operands[0], var, op);
    });
    if (folds) return op;
  }
  return std::nullopt;
}

Expr identity_of(Op op, Type type) {
  switch (op) {
    case Op::Mul:
      return cast(type, integer(1));
    case Op::And:
      return type.is_bool() ? boolean(true) : integer(-1, type);
    case Op::Min:
      return constant(type, highest(type));
    case Op::Max:
      return constant(type, lowest(type));
    default:
      return type.is_float() ? real(-0.0, type) : integer(0, type);
  }
}

Region make_results_explicit(Region region) {
  Results(region).run();
  return region;
}

}  // namespace cyoffload::transform
