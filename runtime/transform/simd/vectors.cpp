#include "transform/simd/vectors.hpp"

#include "ir/walk.hpp"
#include "transform/loops.hpp"
#include "transform/simd/lanes.hpp"

namespace cyoffload::transform {

using namespace ir;

Expr Vectors::variable(VarId id, int copy) {
  Expr& vector = variables_[{id, copy}];
  if (!vector) {
    vector = region.fresh(region.variables[id].name, region.variables[id].type.with_lanes(lanes));
  }
  return vector;
}

Expr Vectors::scalar(const Expr& expr, const Expr& lane) const {
  const Expr first = rewrite(
      expr, [](const Expr& node) { return node->name == kFirstLane ? node->operands[0] : node; });
  const LaneShape shape = shapes.of(expr);
  return shape.uniform() ? first : add(first, mul(shape.stride, cast(expr->type, lane)));
}

Expr Vectors::sequence(const Expr& first, const Expr& stride) const {
  const Expr numbers = lanes::numbers(first->type.with_lanes(lanes));
  return add(lanes::splat(first, lanes),
             as_integer(stride) == 1 ? numbers : mul(numbers, lanes::splat(stride, lanes)));
}

Expr Vectors::lane_numbers(int copy) const {
  return sequence(integer(copy * lanes, kI32), integer(1, kI32));
}

Expr Vectors::vector(const Expr& expr, int copy, const Expr& mask) {
  if (const LaneShape shape = shapes.of(expr); !shape.varying()) {
    const Expr first = scalar(expr, integer(copy * lanes));
    return shape.uniform() ? lanes::splat(first, lanes) : sequence(first, shape.stride);
  }
  if (expr->op == Op::Variable) return variable(expr->id, copy);
  std::vector<Expr> operands;
  for (const Expr& operand : expr->operands) operands.push_back(vector(operand, copy, mask));
  const auto elsewhere = [&](Expr& operand, double value) {
    if (mask) operand = select(mask, operand, lanes::splat(cast(expr->type, real(value)), lanes));
  };
  const bool divides = (expr->op == Op::Div || expr->op == Op::Rem) && expr->type.is_integer();
  if (divides && as_integer(expr->operands[1]).value_or(0) <= 0) elsewhere(operands[1], 1);
  if (expr->op == Op::Call && expr->function->accuracy >= Accuracy::Approximate) {
    for (Expr& operand : operands) elsewhere(operand, expr->function->name == "acosh" ? 2 : 0.5);
    if (host_math) return lanes::host_call(*expr->function, std::move(operands));
  }
  return with_operands(expr, std::move(operands));
}

Expr Vectors::any(const Masks& masks) const {
  Expr merged;
  for (const Expr& mask : masks) merged = merged ? either(merged, mask) : mask;
  return binary(Op::Ne, lanes::bits(merged), integer(0, kU64));
}

Expr Vectors::bits(const Masks& masks) const {
  Expr all = integer(0, kU64);
  for (int copy = 0; copy < copies; ++copy) {
    const Expr own = masks[copy] ? lanes::bits(masks[copy]) : integer((1 << lanes) - 1, kU64);
    all = either(all, binary(Op::Shl, own, integer(copy * lanes, kU64)));
  }
  return all;
}

Expr Vectors::interleaved(const Stmt& stmt, Expr offset, Expr lane) const {
  return add(mul(offset, integer(most_lanes_)), mul(lane, integer(stmt.element.bytes())));
}

std::pair<Expr, Expr> Vectors::linear_address(const Stmt& stmt, int copy) const {
  const Expr offset = byte_offset(region, stmt.place), lane = integer(copy * lanes);
  if (shapes.is_per_lane(stmt.place.array)) {
    return {address(stmt.place.array, interleaved(stmt, scalar(offset, lane), lane)),
            integer(stmt.element.bytes())};
  }
  return {address(stmt.place.array, scalar(offset, lane)), shapes.of(offset).stride};
}

Expr Vectors::load(const Stmt& stmt, int copy, const Expr& mask) {
  const Type type = stmt.element.with_lanes(lanes);
  const bool per_lane = shapes.is_per_lane(stmt.place.array);
  if (!shapes.of(stmt.place).varying()) {
    const auto [first, stride] = linear_address(stmt, copy);
    return lanes::load(type, first, stride, per_lane ? nullptr : mask);
  }
  if (per_lane) {
    const Expr offsets = vector(mul(stmt.place.offset, integer(most_lanes_)), copy, mask);
    const Expr size = integer(stmt.element.bytes());
    return lanes::gather(type, address(stmt.place.array, integer(0)),
                         add(offsets, sequence(mul(integer(copy * lanes), size), size)), mask);
  }
  // What all lanes share goes into the base address.
  Expr shared = integer(0), own = integer(0);
  const std::function<void(const Expr&, const Expr&)> divide = [&](const Expr& term,
                                                                   const Expr& factor) {
    if (term->op == Op::Add) {
      for (const Expr& operand : term->operands) divide(operand, factor);
    } else {
      Expr& sum = shapes.of(term).uniform() ? shared : own;
      sum = add(sum, mul(term, factor));
    }
  };
  for (size_t axis = 0; axis < stmt.place.indexes.size(); ++axis) {
    divide(stmt.place.indexes[axis], region.arrays[stmt.place.array].strides[axis]);
  }
  divide(stmt.place.offset, integer(1));
  return lanes::gather(type, address(stmt.place.array, scalar(shared, integer(0))),
                       vector(own, copy, mask), mask);
}

Stmt Vectors::store(const Stmt& stmt, int copy, const Expr& value, const Expr& mask) const {
  const auto [first, stride] = linear_address(stmt, copy);
  return effect(lanes::store(first, stride, value, mask));
}

namespace {

// Passes varying values to scalar code through memory.
class LaneReader {
 public:
  LaneReader(Vectors& vectors, const Masks& masks)
      : lane(vectors.region.fresh("lane", kI64)), vectors_(vectors), masks_(masks) {}

  const Expr lane;
  Block spills, reloads;

  // `certain`: every lane of the masks evaluates the block's own statements.
  void convert(Block& block, bool certain) {
    for (Stmt& stmt : block) {
      edit_exprs(stmt, [&](const Expr& expr) { return converted(expr, certain); });
      if (stmt.touches_memory() && vectors_.shapes.is_per_lane(stmt.place.array)) {
        stmt.place.offset = vectors_.interleaved(stmt, stmt.place.offset, lane);
      }
      convert(stmt.body, false);
      convert(stmt.otherwise, false);
    }
  }

 private:
  Expr converted(const Expr& expr, bool certain) {
    if (!mentions_any(expr, vectors_.shapes.serial_variables())) {
      if (!vectors_.shapes.of(expr).varying()) return vectors_.scalar(expr, lane);
      if (certain || expr->op == Op::Variable) return spilled(expr);
    }
    std::vector<Expr> operands;
    for (const Expr& operand : expr->operands) operands.push_back(converted(operand, certain));
    return with_operands(expr, std::move(operands));
  }

  Expr spilled(const Expr& expr) {
    const Type type = expr->type.bytes() < 4 ? kI32 : expr->type;
    const int64_t size = type.bytes(), vector_size = size * vectors_.lanes;
    const ArrayId array = vectors_.region.add_array(
        {.name = "lanes", .storage = Storage::Local, .itemsize = vector_size * vectors_.copies});
    for (int copy = 0; copy < vectors_.copies; ++copy) {
      const Expr value = vectors_.vector(cast(type, expr), copy, masks_[copy]);
      spills.push_back(
          effect(lanes::store(address(array, integer(copy * vector_size)), integer(size), value)));
    }
    const Expr one = vectors_.region.fresh("one", type);
    reloads.push_back(load(one->id, type, {array, {}, mul(lane, integer(size))}));
    return cast(expr->type, one);
  }

  Vectors& vectors_;
  const Masks& masks_;
};

}  // namespace

Block lane_by_lane(Vectors& vectors, Block statements, const Masks& masks) {
  LaneReader reader(vectors, masks);
  statements = duplicate(vectors.region, statements);
  reader.convert(statements, true);
  Block result = std::move(reader.spills), steps = std::move(reader.reloads);
  append(steps, std::move(statements));
  if (!masks[0]) {
    const Expr count = integer(vectors.lanes * vectors.copies);
    result.push_back(for_loop(reader.lane->id, integer(0), count, integer(1), std::move(steps)));
    return result;
  }
  const Expr left = vectors.region.fresh("left", kU64);
  const int done = vectors.region.add_label();
  steps.insert(steps.begin(), {branch(binary(Op::Eq, left, integer(0, kU64)), {exit_to(done)}),
                               set(reader.lane->id, lanes::lowest_bit(left)),
                               set(left->id, both(left, sub(left, integer(1, kU64))))});
  result.push_back(set(left->id, vectors.bits(masks)));
  result.push_back(labelled(done, {{.kind = Kind::Loop, .body = std::move(steps)}}));
  return result;
}

}  // namespace cyoffload::transform
