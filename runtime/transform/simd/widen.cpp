#include "transform/simd/widen.hpp"

#include <algorithm>
#include <cstdlib>

#include "ir/walk.hpp"
#include "transform/loops.hpp"
#include "transform/simd/folds.hpp"
#include "transform/simd/lanes.hpp"
#include "transform/simd/vectors.hpp"

namespace cyoffload::transform {

using namespace ir;

namespace {

// A branch with fewer operations costs less than asking whether any lane takes it.
constexpr int kMostUntestedNodes = 48;

// Makes one step of a widened loop. Code that every lane shares, such as a load of one element,
// runs only while some lane is active.
class Step {
 public:
  Step(Vectors& vectors, const Widening& widening) : vectors_(vectors), widening_(widening) {}

  // `count` is null for a step that has an iteration for every lane.
  Block make(const Block& body, const Expr& count) {
    Block result;
    Masks masks(vectors_.copies);
    for (int copy = 0; count && copy < vectors_.copies; ++copy) {
      masks[copy] = less(vectors_.lane_numbers(copy), splat(cast(kI32, count)));
    }
    stopping_ = vectors_.region.fresh("stopping", kBool);
    result.push_back(set(stopping_->id, boolean(false)));
    append(result, in_scope(body, masks, -1));
    if (stop_label_ >= 0) result.push_back(guard(stopping_, {exit_to(stop_label_)}));
    return result;
  }

 private:
  // Statements that some lanes run and others do not.
  struct Scope {
    Masks masks;  // Variables.
    bool full;    // So far, they hold every lane.
    int source_label, end;
  };

  const Shapes& shapes() const { return vectors_.shapes; }
  Expr splat(const Expr& scalar) const { return lanes::splat(scalar, vectors_.lanes); }
  Masks active() const {
    return scopes_.back().full ? Masks(vectors_.copies) : scopes_.back().masks;
  }

  Masks stored(const Masks& masks, Block& result) {
    Masks variables;
    for (const Expr& mask : masks) {
      variables.push_back(vectors_.region.fresh("mask", kBool.with_lanes(vectors_.lanes)));
      result.push_back(set(variables.back()->id, mask ? mask : splat(boolean(true))));
    }
    return variables;
  }

  Block in_scope(const Block& block, const Masks& masks, int source_label) {
    Block result;
    scopes_.push_back(
        {stored(masks, result), !masks[0], source_label, vectors_.region.add_label()});
    Block inside = widen(block);
    result.push_back(labelled(scopes_.back().end, std::move(inside)));
    scopes_.pop_back();
    return result;
  }

  // Whether the statement may take some of the current scope's lanes out of it, and leave others.
  bool thins_scope(const Stmt& stmt) const {
    std::set<int> inner;
    const auto leaves = [&](const Stmt& each) {
      if (each.kind == Kind::Block) inner.insert(each.number);
      if (each.kind != Kind::Exit || inner.contains(each.number)) return false;
      if (labels_.contains(each.number)) return false;
      return std::ranges::count(scopes_, each.number, &Scope::source_label) > 0 ||
             shapes().some_lanes_stop();
    };
    return leaves(stmt) || any_stmt(stmt.body, leaves) || any_stmt(stmt.otherwise, leaves);
  }

  Block widen(const Block& block) {
    Block result;
    for (auto stmt = block.begin(); stmt != block.end();) {
      const auto is_serial = [&](const Stmt& each) { return shapes().is_serial(each); };
      const auto end = std::max(stmt + 1, std::find_if_not(stmt, block.end(), is_serial));
      vectors_.host_math = std::any_of(
          stmt, end, [&](const Stmt& each) { return widening_.host_math.contains(each.id); });
      if (thins_scope(*stmt)) scopes_.back().full = false;
      append(result, is_serial(*stmt) ? serially(Block(stmt, end)) : widen(*stmt));
      stmt = end;
    }
    return result;
  }

  Block widen(const Stmt& stmt) {
    switch (stmt.kind) {
      case Kind::Set:
      case Kind::Load:
        return shapes().of(vectors_.region.read(stmt.var)).varying() ? assign(stmt) : shared(stmt);
      case Kind::Store:
      case Kind::Update:
        return write(stmt);
      case Kind::If:
        return shapes().diverges(stmt) ? divide(stmt) : shared(stmt);
      case Kind::Block:
        if (shapes().diverges(stmt)) return in_scope(stmt.body, active(), stmt.number);
        labels_[stmt.number] = vectors_.region.add_label();
        return {labelled(labels_[stmt.number], widen(stmt.body))};
      case Kind::Exit:
        return exit(stmt.number);
      case Kind::Allocate:
        return {stmt};
      case Kind::Effect:
        return shared(stmt, lanes::lowest_bit(vectors_.bits(active())));
      default:
        return shared(stmt);
    }
  }

  Block shared(const Stmt& stmt, const Expr& lane = integer(0)) {
    Stmt copy = stmt;
    edit_exprs(copy, [&](const Expr& expr) {
      if (stmt.kind != Kind::Effect) return vectors_.scalar(expr, lane);
      std::vector<Expr> operands;
      for (const Expr& operand : expr->operands) operands.push_back(vectors_.scalar(operand, lane));
      return with_operands(expr, std::move(operands));
    });
    copy.body = widen(stmt.body);
    copy.otherwise = widen(stmt.otherwise);
    return {std::move(copy)};
  }

  Block assign(const Stmt& stmt) {
    Block result;
    Expr one;
    if (stmt.kind == Kind::Load && shapes().of(stmt.place).uniform()) {
      one = vectors_.region.fresh("one", stmt.element);
      result = shared(load(one->id, stmt.element, stmt.place));
    }
    const Masks masks = active();
    for (int copy = 0; copy < vectors_.copies; ++copy) {
      const Expr& mask = masks[copy];
      const Expr target = vectors_.variable(stmt.var, copy);
      const Expr value = one                      ? splat(one)
                         : stmt.kind == Kind::Set ? vectors_.vector(stmt.operands[0], copy, mask)
                                                  : vectors_.load(stmt, copy, mask);
      result.push_back(
          set(target->id, mask && shapes().blends(stmt) ? select(mask, value, target) : value));
    }
    return result;
  }

  bool lanes_are_apart(const Stmt& update) const {
    const LaneShape shape = shapes().of(update.place);
    const auto stride = as_integer(shape.stride);
    return shapes().is_per_lane(update.place.array) ||
           (stride ? std::abs(*stride) >= update.element.bytes()
                   : widening_.distinct.contains(update.place.array));
  }

  Block write(const Stmt& stmt) {
    const Masks masks = active();
    if (shapes().of(stmt.place).varying() ||
        (stmt.kind == Kind::Update && !lanes_are_apart(stmt))) {
      return lane_by_lane(vectors_, {stmt}, masks);
    }
    Block result;
    for (int copy = 0; copy < vectors_.copies; ++copy) {
      Expr value = vectors_.vector(stmt.operands[0], copy, masks[copy]);
      if (stmt.kind == Kind::Update) {
        const Expr old = cast(value->type, vectors_.load(stmt, copy, masks[copy]));
        value = cast(stmt.element.with_lanes(vectors_.lanes), binary(stmt.op, old, value));
      }
      // What a lane that is gone for good leaves in its own memory must not be slow to compute
      // with.
      const bool harmless = scopes_.size() == 1 && shapes().is_per_lane(stmt.place.array);
      result.push_back(vectors_.store(stmt, copy, value, harmless ? nullptr : masks[copy]));
    }
    return result;
  }

  // Whether the block is short, and does nothing when no lane is active.
  bool needs_no_test(const Block& block) const {
    int nodes = 0;
    return !any_stmt(block, [&](const Stmt& stmt) {
      bool risky =
          stmt.is_loop() || stmt.unlikely || stmt.kind == Kind::Effect || shapes().is_serial(stmt);
      if (stmt.touches_memory()) {
        const LaneShape shape = shapes().of(stmt.place);
        risky |= shape.varying() || shape.uniform() || shapes().is_per_lane(stmt.place.array);
      }
      for_each_expr(stmt, [&](const Expr& expr) {
        risky |= may_trap(expr);
        for_each_node(expr, [&](const Expr& node) {
          nodes += node->op == Op::Call ? node->function->cycles * 3 : node->op == Op::Div ? 8 : 1;
        });
      });
      return risky || nodes > kMostUntestedNodes;
    });
  }

  Block divide(const Stmt& stmt) {
    Block result;
    Masks conditions = active();
    for (int copy = 0; copy < vectors_.copies; ++copy) {
      conditions[copy] = vectors_.vector(stmt.operands[0], copy, conditions[copy]);
    }
    conditions = stored(conditions, result);
    for (const Block* part : {&stmt.body, &stmt.otherwise}) {
      if (part->empty()) continue;
      Masks masks = active();
      for (int copy = 0; copy < vectors_.copies; ++copy) {
        const Expr side = part == &stmt.body ? conditions[copy] : negated(conditions[copy]);
        masks[copy] = masks[copy] ? both(masks[copy], side) : side;
      }
      Block taken = in_scope(*part, masks, -1);
      if (!stmt.unlikely && needs_no_test(*part)) {
        append(result, std::move(taken));
      } else {
        result.push_back(branch(vectors_.any(masks), std::move(taken)));
        result.back().unlikely = stmt.unlikely && part == &stmt.body;
      }
    }
    return result;
  }

  Block exit(int label) {
    if (labels_.contains(label)) return {exit_to(labels_[label])};
    auto target = std::ranges::find(scopes_, label, &Scope::source_label);
    Block result;
    Masks leaving = scopes_.back().masks;
    if (target == scopes_.end()) {
      if (!shapes().some_lanes_stop()) return {exit_to(label)};
      // The lanes after the one that failed stop too.
      const Expr failed = splat(cast(kI32, lanes::lowest_bit(vectors_.bits(leaving))));
      for (int copy = 0; copy < vectors_.copies; ++copy) {
        leaving[copy] = binary(Op::Ge, vectors_.lane_numbers(copy), failed);
      }
      leaving = stored(leaving, result);
      result.push_back(set(stopping_->id, boolean(true)));
      stop_label_ = label;
      target = scopes_.begin();
    }
    for (auto scope = target; scope + 1 != scopes_.end(); ++scope) {
      for (int copy = 0; copy < vectors_.copies; ++copy) {
        const Expr& mask = scope->masks[copy];
        result.push_back(set(mask->id, both(mask, negated(leaving[copy]))));
      }
      result.push_back(branch(negated(vectors_.any(scope->masks)), {exit_to(scope->end)}));
    }
    result.push_back(exit_to(scopes_.back().end));
    return result;
  }

  // A running extremum seldom changes, so first ask whether any lane would change it.
  Block serially(Block statements) {
    const Stmt& first = statements.front();
    Expr changes;
    if (statements.size() == 1 && first.kind == Kind::If && first.otherwise.empty()) {
      changes = first.operands[0];
    } else if (statements.size() == 1 && first.kind == Kind::Set && keeps_extremum(first)) {
      const Type bits = first.operands[0]->type.as_unsigned();
      changes = binary(Op::Ne, bitcast(bits, first.operands[0]),
                       bitcast(bits, vectors_.region.read(first.var)));
    }
    Masks masks = active();
    Block result = lane_by_lane(vectors_, std::move(statements), masks);
    if (!changes || may_trap(changes) || !shapes().of(changes).varying()) return result;
    for (int copy = 0; copy < vectors_.copies; ++copy) {
      const Expr lanes = vectors_.vector(changes, copy, masks[copy]);
      masks[copy] = masks[copy] ? both(masks[copy], lanes) : lanes;
    }
    return {branch(vectors_.any(masks), std::move(result))};
  }

  Vectors& vectors_;
  const Widening& widening_;
  std::vector<Scope> scopes_;
  std::map<int, int> labels_;  // Of the blocks that lanes leave together.
  Expr stopping_;
  int stop_label_ = -1;
};

// The processor's own prefetching stops at the end of each page. An array that is read in several
// places is a stencil's, and mostly in the cache already.
Block prefetches(const Region& region, const Stmt& loop, const Shapes& shapes, int width) {
  constexpr int64_t kCacheLine = 64, kAhead = 2048;
  std::map<ArrayId, int> reads;
  for_each_stmt(loop.body,
                [&](const Stmt& stmt) { reads[stmt.place.array] += stmt.reads_memory(); });
  const std::set<VarId> assigned = assigned_in(loop.body);
  Block result;
  for (const Stmt& stmt : loop.body) {
    if (!stmt.reads_memory() || reads[stmt.place.array] > 1 ||
        !region.arrays[stmt.place.array].on_host())
      continue;
    const Expr offset = byte_offset(region, stmt.place);
    const LaneShape shape = shapes.of(stmt.place);
    if (shape.varying() || as_integer(shape.stride) != stmt.element.bytes() ||
        mentions_any(offset, assigned) || may_trap(offset))
      continue;
    for (int64_t byte = 0; byte < width * stmt.element.bytes(); byte += kCacheLine) {
      result.push_back(
          effect(lanes::prefetch(address(stmt.place.array, add(offset, integer(kAhead + byte))))));
    }
  }
  return result;
}

void enlarge_lane_arrays(Region& region, Block& body, int lanes) {
  std::set<ArrayId> done;
  edit_stmts(body, [&](Stmt& stmt) {
    if (stmt.kind != Kind::Allocate) return;
    stmt.number = std::max(stmt.number, 1) * lanes;
    if (done.insert(stmt.place.array).second) region.arrays[stmt.place.array].itemsize *= lanes;
  });
}

// Where each step begins with partial result 0, a compiler can then keep them all in registers.
void fix_partials(Block& step, const Expr& number) {
  rewrite(step, [&](const Expr& node) { return same(node, number) ? integer(0) : node; });
}

}  // namespace

Region widen(Region region, const Widening& widening) {
  const Region scalar = region;
  const Stmt& loop = *find_loop(scalar.body, widening.loop);
  const Shapes shapes(scalar, loop);
  const int lanes = widening.register_bytes / shapes.lane_bytes();
  const int most_copies = (shapes.uses_partials() ? kPartials : 64) / lanes;
  const int copies = widening.peels ? std::min(widening.copies, most_copies) : 1;
  const int width = lanes * copies;
  Folds folds(region, shapes);
  const auto step = [&](int step_copies, const Expr& count) {
    Vectors vectors(region, shapes, lanes, step_copies, width);
    folds.add(vectors);
    return Step(vectors, widening).make(loop.body, count);
  };

  const Expr begin = region.fresh("begin");
  const Expr end = region.fresh("end");
  Block widened{set(begin->id, loop.operands[0]), set(end->id, loop.operands[1])};
  Expr rest = begin;
  if (widening.peels) {
    rest = add(begin, both(binary(Op::Max, sub(end, begin), integer(0)), integer(-width)));
    Block body = widening.prefetches ? prefetches(scalar, loop, shapes, width) : Block{};
    append(body, step(copies, nullptr));
    if (width == kPartials) fix_partials(body, partial_number(scalar, loop));
    widened.push_back(for_loop(loop.var, begin, rest, integer(width), std::move(body)));
  }
  const Expr count = binary(Op::Min, sub(end, region.read(loop.var)), integer(lanes));
  widened.push_back(for_loop(loop.var, rest, end, integer(lanes), step(1, count)));
  enlarge_lane_arrays(region, widened, width);
  widened = folds.around(std::move(widened));
  replace_loop(region.body, widening.loop, [&](Stmt) { return widened; });
  return region;
}

}  // namespace cyoffload::transform
