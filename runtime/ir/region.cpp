#include "ir/region.hpp"

#include <algorithm>
#include <iterator>

namespace cyoffload::ir {

VarId Region::add_variable(std::string name, Type type) {
  variables.push_back({.name = std::move(name), .type = type});
  return static_cast<VarId>(variables.size()) - 1;
}

ArrayId Region::add_array(Array array) {
  arrays.push_back(std::move(array));
  return static_cast<ArrayId>(arrays.size()) - 1;
}

const State* Region::state_of(VarId id) const {
  const auto found = std::ranges::find(state, id, &State::var);
  return found == state.end() ? nullptr : &*found;
}

Region::Slots Region::slots() const {
  Slots slots;
  for (const Variable& var : variables) slots.of_variable.push_back(var.in ? slots.count++ : -1);
  for (const Array& array : arrays) slots.of_array.push_back(array.on_host() ? slots.count++ : -1);
  return slots;
}

Stmt set(VarId var, Expr value) {
  return {.kind = Kind::Set, .var = var, .operands = {std::move(value)}};
}

Stmt load(VarId var, Type type, Place place) {
  return {.kind = Kind::Load, .var = var, .place = std::move(place), .element = type};
}

Stmt store(Place place, Expr value) {
  const Type type = value->type;
  return {.kind = Kind::Store,
          .place = std::move(place),
          .element = type,
          .operands = {std::move(value)}};
}

Stmt branch(Expr condition, Block body, Block otherwise) {
  return {.kind = Kind::If,
          .operands = {std::move(condition)},
          .body = std::move(body),
          .otherwise = std::move(otherwise)};
}

Stmt guard(Expr condition, Block body) {
  Stmt stmt = branch(std::move(condition), std::move(body));
  stmt.unlikely = true;
  return stmt;
}

Stmt for_loop(VarId counter, Expr begin, Expr end, Expr step, Block body) {
  return {.kind = Kind::For,
          .var = counter,
          .operands = {std::move(begin), std::move(end), std::move(step)},
          .body = std::move(body)};
}

Stmt labelled(int label, Block body) {
  return {.kind = Kind::Block, .number = label, .body = std::move(body)};
}

Stmt exit_to(int label) { return {.kind = Kind::Exit, .number = label}; }

Stmt effect(Expr intrinsic) { return {.kind = Kind::Effect, .operands = {std::move(intrinsic)}}; }

Expr updated_value(const Stmt& update, Expr old_value) {
  const Expr& operand = update.operands[0];
  return cast(update.element,
              binary(update.op, cast(operand->type, std::move(old_value)), operand));
}

Expr byte_offset(const Region& region, const Place& place) {
  Expr bytes = integer(0);
  for (size_t axis = 0; axis < place.indexes.size(); ++axis) {
    bytes = add(bytes, mul(place.indexes[axis], region.arrays[place.array].strides[axis]));
  }
  return add(bytes, place.offset);
}

void append(Block& block, Block more) {
  block.insert(block.end(), std::make_move_iterator(more.begin()),
               std::make_move_iterator(more.end()));
}

}  // namespace cyoffload::ir
