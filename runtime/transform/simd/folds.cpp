#include "transform/simd/folds.hpp"

#include "transform/results.hpp"
#include "transform/simd/lanes.hpp"

namespace cyoffload::transform {

using namespace ir;

void Folds::add(Vectors& vectors) {
  lanes_ = vectors.lanes;
  for (const auto& [id, op] : shapes_.folds()) {
    for (int copy = 0; copy < vectors.copies; ++copy)
      vectors_[id].push_back(vectors.variable(id, copy));
  }
}

Block Folds::around(Block block) {
  Block result, ends;
  for (const auto& [id, op] : shapes_.folds()) {
    Expr all;
    for (const Expr& vector : vectors_[id]) {
      const Expr identity = identity_of(op, region_.variables[id].type);
      result.push_back(set(vector->id, lanes::splat(identity, lanes_)));
      all = all ? binary(op, all, vector) : vector;
    }
    append(ends, fold_lanes(id, op, all));
  }
  append(result, std::move(block));
  append(result, std::move(ends));
  return result;
}

Block Folds::fold_lanes(VarId id, Op op, const Expr& vector) {
  const Type type = region_.variables[id].type;
  const int64_t size = type.bytes();
  const ArrayId array =
      region_.add_array({.name = "lanes", .storage = Storage::Local, .itemsize = size * lanes_});
  Block block{effect(lanes::store(address(array, integer(0)), integer(size), vector))};
  const Expr one = region_.fresh("one", type);
  for (int lane = 0; lane < lanes_; ++lane) {
    block.push_back(load(one->id, type, {array, {}, integer(lane * size)}));
    block.push_back(set(id, binary(op, region_.read(id), one)));
  }
  return block;
}

}  // namespace cyoffload::transform
