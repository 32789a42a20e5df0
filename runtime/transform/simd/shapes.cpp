#include "transform/simd/shapes.hpp"

#include <algorithm>
#include <utility>

#include "analysis/liveness.hpp"
#include "ir/walk.hpp"
#include "transform/loops.hpp"
#include "transform/results.hpp"

namespace cyoffload::transform {

using namespace ir;

namespace {

LaneShape uniform() { return {integer(0)}; }

LaneShape joined(const LaneShape& a, const LaneShape& b) {
  if (a.uniform() && b.uniform()) return a;
  return a.stride && b.stride && same(a.stride, b.stride) ? a : LaneShape{};
}

bool uses(const Block& block, VarId id) {
  return any_stmt(block, [id](const Stmt& stmt) { return uses_variable(stmt, id); });
}

std::map<VarId, int> count_reads(const Block& block) {
  std::map<VarId, int> reads;
  for_each_stmt(block,
                [&](const Stmt& stmt) { for_each_read(stmt, [&](VarId id) { ++reads[id]; }); });
  return reads;
}

// Those that may change while one iteration runs, so that they cannot be part of a stride.
std::set<VarId> unsteady_in(const Block& body) {
  std::set<VarId> assigned, unsteady;
  for_each_stmt(body, [&](const Stmt& stmt) {
    if (stmt.assigns() && !assigned.insert(stmt.var).second) unsteady.insert(stmt.var);
    if (stmt.is_loop()) unsteady.merge(changed_by(stmt));
  });
  return unsteady;
}

// Whether the exits that leave the block are all those of a `fail`.
bool only_stops(const Block& block, std::set<int>& inner) {
  for (size_t k = 0; k < block.size(); ++k) {
    const Stmt& stmt = block[k];
    if (stmt.kind == Kind::Block) inner.insert(stmt.number);
    const bool fails = k > 0 && block[k - 1].kind == Kind::Effect;
    if (stmt.kind == Kind::Exit && !inner.contains(stmt.number) && !fails) return false;
    if (!only_stops(stmt.body, inner) || !only_stops(stmt.otherwise, inner)) return false;
  }
  return true;
}

}  // namespace

Expr partial_number(const Region& region, const Stmt& loop) {
  return both(sub(region.read(loop.var), loop.operands[0]), integer(kPartials - 1));
}

Shapes::Shapes(const Region& region, const Stmt& loop)
    : region_(region),
      loop_(loop),
      partial_number_(partial_number(region, loop)),
      unsteady_(unsteady_in(loop.body)) {
  std::set<int> labels;
  possible_ = only_stops(loop.body, labels);
  for_each_stmt(loop.body, [&](const Stmt& stmt) {
    if (stmt.kind == Kind::Allocate) per_lane_.insert(stmt.place.array);
    for_each_expr(stmt, [&](const Expr& expr) {
      for_each_node(expr, [&](const Expr& node) { uses_partials_ |= same(node, partial_number_); });
    });
  });
  find_serial();
  variables_[loop.var] = {integer(1)};
  for (const auto& [id, op] : folds_) variables_[id] = {};
  for (std::vector<Around> around{{&loop, &loop.body}}; std::exchange(changed_, false);) {
    walk(loop.body, around);
  }
}

void Shapes::find_serial() {
  serial_variables_ = analysis::carried_by(loop_);
  for (const VarId id : serial_variables_) {
    const Expr var = region_.read(id);
    if (var->type.is_bool() || var->type.bytes() < 4) continue;
    if (const auto op = folding_operation(loop_.body, var, region_.fastmath)) folds_[id] = *op;
  }
  serial_variables_.merge(analysis::live_out_of(region_, loop_));
  std::erase_if(serial_variables_, [&](VarId id) { return folds_.contains(id); });
  for (std::set<VarId> done; done != serial_variables_;) {
    for (const VarId id : std::set(serial_variables_)) {
      if (done.insert(id).second) mark_serial(loop_.body, id);
    }
  }
  std::erase_if(folds_, [&](const auto& fold) { return serial_variables_.contains(fold.first); });
}

// Marks the shortest run of statements that holds every use of the variable and is in no loop.
void Shapes::mark_serial(const Block& block, VarId id) {
  const auto has_use = [id](const Stmt& stmt) {
    return uses_variable(stmt, id) || uses(stmt.body, id) || uses(stmt.otherwise, id);
  };
  const auto first = std::ranges::find_if(block, has_use);
  const auto end = std::find_if(block.rbegin(), block.rend(), has_use).base();
  if (end == first + 1 && !first->is_loop() && !uses_variable(*first, id) && !is_serial(*first) &&
      uses(first->body, id) != uses(first->otherwise, id)) {
    return mark_serial(uses(first->body, id) ? first->body : first->otherwise, id);
  }
  const Block run(first, end);
  for (auto stmt = first; stmt != end; ++stmt) serial_.insert(&*stmt);
  serial_variables_.merge(assigned_in(run));
  possible_ &= !escapes(run);
}

void Shapes::walk(const Block& block, std::vector<Around>& around) {
  for (const Stmt& stmt : block) {
    if (is_serial(stmt)) continue;
    if (stmt.kind == Kind::Set) assign(stmt, of(stmt.operands[0]), around);
    if (stmt.kind == Kind::Load)
      assign(stmt, of(stmt.place).uniform() ? uniform() : LaneShape{}, around);
    if (stmt.kind == Kind::Exit) exit(stmt, around);
    if (stmt.kind == Kind::If && !of(stmt.operands[0]).uniform()) {
      changed_ |= divergent_.insert(&stmt).second;
    }
    for (const Block* part : {&stmt.body, &stmt.otherwise}) {
      around.push_back({&stmt, part});
      walk(*part, around);
      around.pop_back();
    }
  }
}

void Shapes::assign(const Stmt& stmt, LaneShape shape, const std::vector<Around>& around) {
  if (folds_.contains(stmt.var)) blended_.insert(&stmt);
  for (size_t depth = 1; depth < around.size() && !blends(stmt); ++depth) {
    if (diverges(*around[depth].stmt) && outlives(stmt.var, depth, around)) blended_.insert(&stmt);
  }
  if (blends(stmt)) shape = {};
  const auto [entry, fresh] = variables_.try_emplace(stmt.var, shape);
  if (!fresh) shape = joined(entry->second, shape);
  changed_ |= fresh || shape.varying() != entry->second.varying();
  entry->second = shape;
}

// Whether a lane that is not in that block may later read the value that the variable has now.
bool Shapes::outlives(VarId id, size_t depth, const std::vector<Around>& around) {
  const auto reads_in = [&](const Block* block) {
    if (!reads_.contains(block)) reads_[block] = count_reads(*block);
    return reads_[block][id];
  };
  if (reads_in(around[depth].block) < reads_in(&loop_.body)) return true;
  return std::any_of(around.begin() + 1, around.begin() + depth, [&](const Around& outer) {
    if (!outer.stmt->is_loop()) return false;
    if (!carried_.contains(outer.stmt)) carried_[outer.stmt] = analysis::carried_by(*outer.stmt);
    return carried_[outer.stmt].contains(id);
  });
}

void Shapes::exit(const Stmt& stmt, const std::vector<Around>& around) {
  bool divided = false;
  for (auto outer = around.rbegin(); outer != around.rend(); ++outer) {
    if (outer->stmt->kind == Kind::Block && outer->stmt->number == stmt.number) {
      if (divided) changed_ |= divergent_.insert(outer->stmt).second;
      return;
    }
    divided |= diverges(*outer->stmt);
  }
  some_lanes_stop_ |= divided;
}

LaneShape Shapes::of(const Expr& expr) const {
  if (expr->op == Op::Variable) {
    const auto found = variables_.find(expr->id);
    return found == variables_.end() ? uniform() : found->second;
  }
  if (expr->name == kFirstLane) return uniform();
  // Lanes start at a multiple of their count, so the number does not wrap between them.
  if (same(expr, partial_number_)) return {integer(1)};
  std::vector<LaneShape> operands;
  for (const Expr& operand : expr->operands) operands.push_back(of(operand));
  if (std::ranges::all_of(operands, &LaneShape::uniform)) return uniform();
  const Type type = expr->type;
  if (!type.is_integer() || type.bytes() < 4 || std::ranges::any_of(operands, &LaneShape::varying))
    return {};
  const auto stride = [&](int k) { return cast(type, operands[k].stride); };
  const auto linear_by = [&](int k, const Expr& factor) {
    return mentions_any(factor, unsteady_) ? LaneShape{} : LaneShape{mul(stride(k), factor)};
  };
  switch (expr->op) {
    case Op::Add:
    case Op::Sub:
      return {binary(expr->op, stride(0), stride(1))};
    case Op::Neg:
      return {unary(Op::Neg, stride(0))};
    case Op::Mul:
      if (operands[0].uniform()) return linear_by(1, expr->operands[0]);
      return operands[1].uniform() ? linear_by(0, expr->operands[1]) : LaneShape{};
    case Op::Shl:
      return operands[1].uniform()
                 ? linear_by(0, binary(Op::Shl, integer(1, type), expr->operands[1]))
                 : LaneShape{};
    case Op::Cast:
      // A narrower value may wrap between two lanes.
      return type.bytes() <= expr->operands[0]->type.bytes() ? LaneShape{stride(0)} : LaneShape{};
    default:
      return {};
  }
}

LaneShape Shapes::of(const Place& place) const {
  const LaneShape shape = of(byte_offset(region_, place));
  if (!is_per_lane(place.array)) return shape;
  // The lanes' copies are interleaved, and the stride is that of one element.
  return shape.uniform() ? LaneShape{integer(1)} : LaneShape{};
}

bool Shapes::needs_wide_lanes(const Expr& expr, bool as_vector) const {
  const bool varying = of(expr).varying();
  if ((varying || as_vector) && expr->type.bytes() == 8) return true;
  return varying && std::ranges::any_of(expr->operands, [this](const Expr& operand) {
           return needs_wide_lanes(operand, true);
         });
}

bool Shapes::needs_wide_lanes(const Block& block) const {
  return any_stmt(block, [this](const Stmt& stmt) {
    // Lanes that store to one place still store a vector.
    const bool moves = stmt.writes_memory() || (stmt.touches_memory() && !of(stmt.place).uniform());
    bool wide = (moves && stmt.element.bytes() == 8) || (moves && of(stmt.place).varying());
    const bool vector = moves || (stmt.assigns() && of(region_.read(stmt.var)).varying());
    if (stmt.assigns()) wide |= vector && region_.variables[stmt.var].type.bytes() == 8;
    for (const Expr& operand : stmt.operands) wide |= needs_wide_lanes(operand, vector);
    return wide;
  });
}

int Shapes::lane_bytes() const { return needs_wide_lanes(loop_.body) ? 8 : 4; }

bool keeps_extremum(const Stmt& set) {
  const Node& value = *set.operands[0];
  const bool chooses =
      value.op == Op::Min || value.op == Op::Max || value.op == Op::Select ||
      (value.function && (value.function->name == "fmin" || value.function->name == "fmax"));
  return chooses && !value.type.is_bool() &&
         std::ranges::any_of(value.operands,
                             [&](const Expr& e) { return is_variable(e, set.var); });
}

}  // namespace cyoffload::transform
