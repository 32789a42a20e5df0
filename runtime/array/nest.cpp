#include "array/nest.hpp"

#include <fmt/format.h>

#include <cmath>
#include <cstdlib>
#include <utility>

#include "ir/evaluate.hpp"
#include "ir/text.hpp"

namespace cyoffload::array {

using namespace ir;

namespace {

// A slot's name is one of these letters and its numbers, since `prepare` keeps only names.
constexpr char kExtent = 'n', kStride = 's', kData = 'a', kReal = 'x', kImag = 'y';
constexpr char kResultReal = 'r', kResultImag = 'j', kSawNan = 'u';

std::string slot_name(char kind, int number = 0, int axis = 0) {
  return fmt::format("{}{}_{}", kind, number, axis);
}

Type in_memory(Element element) { return element == Element::Bool ? kU8 : part_type(element); }

Op op_of(Fold fold) { return fold == Fold::Sum ? Op::Add : fold == Fold::Min ? Op::Min : Op::Max; }

std::vector<Number> read_inputs(Nest& nest, int first, std::span<const Input> inputs) {
  std::vector<Number> values;
  for (const auto& [element, is_scalar] : inputs) {
    const int operand = first++;
    values.push_back(is_scalar ? nest.scalar(operand, element)
                               : nest.load(nest.array(operand, element)));
  }
  return values;
}

}  // namespace

Nest::Nest(int rank) {
  for (int axis = 0; axis < rank; ++axis) {
    extents_.push_back(input(slot_name(kExtent, axis), kI64));
    counters_.push_back(region_.read(region_.add_variable(fmt::format("i{}", axis), kI64)));
  }
}

Expr Nest::extra_extent() {
  return input(slot_name(kExtent, static_cast<int>(extents_.size()) + extra_extents_++), kI64);
}

Expr Nest::input(std::string name, Type type) {
  const VarId id = region_.add_variable(std::move(name), type);
  region_.variables[id].in = true;
  return region_.read(id);
}

Expr Nest::result(std::string name, Type type) {
  Expr var = input(std::move(name), type);
  region_.variables[var->id].out = region_.variables[var->id].reorder = true;
  return var;
}

ArrayId Nest::array(int operand, Element element, std::vector<Expr> extents) {
  Array array{.name = slot_name(kData, operand),
              .itemsize = dtype_of(element).itemsize,
              .extents = extents.empty() ? extents_ : std::move(extents)};
  for (int axis = 0; axis < array.rank(); ++axis)
    array.strides.push_back(input(slot_name(kStride, operand, axis), kI64));
  elements_.push_back(element);
  return region_.add_array(std::move(array));
}

Number Nest::scalar(int operand, Element element) {
  const Type type = part_type(element);
  // Each new value of an integer input would be analysed anew, so its bits travel as a float's.
  if (!type.is_float())
    return convert({bitcast(kI64, input(slot_name(kReal, operand), kF64))}, element);
  return {input(slot_name(kReal, operand), type),
          is_complex(element) ? input(slot_name(kImag, operand), type) : nullptr};
}

Number Nest::load(ArrayId array, const std::vector<Expr>& indexes) {
  const Element element = elements_[array];
  const Type type = in_memory(element);
  const auto part = [&](int64_t offset) {
    const VarId item = region_.add_variable("item", type);
    body_.push_back(
        ir::load(item, type, {array, indexes.empty() ? counters_ : indexes, integer(offset)}));
    return region_.read(item);
  };
  return convert({part(0), is_complex(element) ? part(type.bytes()) : nullptr}, element);
}

void Nest::store(ArrayId array, const Number& value) {
  const Type type = in_memory(elements_[array]);
  const Number item = convert(value, elements_[array]);
  body_.push_back(ir::store({array, counters_, integer(0)}, cast(type, item.real)));
  if (item.imag) body_.push_back(ir::store({array, counters_, integer(type.bytes())}, item.imag));
}

Number Nest::keep(const Number& value) {
  const auto part = [&](const Expr& expr) {
    body_.push_back(set(region_.add_variable("value", expr->type), expr));
    return region_.read(body_.back().var);
  };
  return {part(value.real), value.imag ? part(value.imag) : nullptr};
}

void Nest::assign(const Number& variables, const Number& value) {
  // Each half of the value may read both variables.
  const Number kept = value.imag ? keep(value) : value;
  body_.push_back(set(variables.real->id, kept.real));
  if (kept.imag) body_.push_back(set(variables.imag->id, kept.imag));
}

Block Nest::collect(const std::function<void()>& body) {
  Block outer = std::exchange(body_, {});
  body();
  return std::exchange(body_, std::move(outer));
}

void Nest::repeat(const Expr& trips, const std::function<void(const Expr&)>& body) {
  const VarId counter = region_.add_variable("k", kI64);
  Block inner = collect([&] { body(region_.read(counter)); });
  body_.push_back(for_loop(counter, integer(0), trips, integer(1), std::move(inner)));
}

void Nest::only_if(const Expr& condition, const std::function<void()>& body) {
  Block inner = collect(body);
  body_.push_back(branch(condition, std::move(inner)));
}

void Nest::reduce(Fold fold, const Number& value) {
  const auto fold_in = [&](char kind, Op op, const Expr& part) {
    const Expr total = result(slot_name(kind), part->type);
    const bool by_function = part->type.is_float() && op != Op::Add;
    body_.push_back(set(total->id, by_function
                                       ? libm(op == Op::Min ? "fmin" : "fmax", {total, part})
                                       : binary(op, total, part)));
  };
  if (value.type().is_bool())
    return fold_in(kResultReal, fold == Fold::Min ? Op::Min : Op::Max, cast(kU8, value.real));
  fold_in(kResultReal, op_of(fold), value.real);
  if (value.imag) fold_in(kResultImag, op_of(fold), value.imag);
  if (fold != Fold::Sum && value.type().is_float())
    fold_in(kSawNan, Op::Or, cast(kI32, is_nan(value)));
}

Region Nest::finish() const {
  Region region = region_;
  region.body = body_;
  for (size_t axis = counters_.size(); axis-- > 0;)
    region.body = {for_loop(counters_[axis]->id, integer(0), extents_[axis], integer(1),
                            std::move(region.body))};
  return parse(to_text(region));  // That numbers the statements, and verifies them.
}

Region elementwise(int rank, Element output, std::span<const Input> inputs,
                   const Formula& formula) {
  Nest nest(rank);
  const ArrayId out = nest.array(0, output);
  nest.store(out, formula(nest, read_inputs(nest, 1, inputs)));
  return nest.finish();
}

Region reduction(int rank, Fold fold, std::span<const Input> inputs, const Formula& formula) {
  Nest nest(rank);
  nest.reduce(fold, formula(nest, read_inputs(nest, 0, inputs)));
  return nest.finish();
}

Slots::Slots(const Region& region) {
  const auto add = [this](const std::string& name, Type type) {
    char* rest = nullptr;
    const auto number = static_cast<int>(std::strtol(name.c_str() + 1, &rest, 10));
    sources_.push_back(
        {name[0], number, static_cast<int>(std::strtol(rest + 1, nullptr, 10)), type});
  };
  for (const Variable& var : region.variables) {
    if (var.in) add(var.name, var.type);
  }
  for (const Array& array : region.arrays) add(array.name, kI64);
}

std::vector<Value> Slots::pack(std::span<const int64_t> extents,
                               std::span<const Operand> operands) const {
  std::vector<Value> slots(size());
  pack_into(slots, extents, operands, Fold::Sum);
  return slots;
}

void Slots::pack_into(std::span<Value> slots, std::span<const int64_t> extents,
                      std::span<const Operand> operands, Fold fold) const {
  for (size_t k = 0; k < size(); ++k) {
    const auto& [kind, number, axis, type] = sources_[k];
    if (kind == kExtent) slots[k].i = extents[number];
    if (kind == kStride) slots[k].i = operands[number].strides[axis];
    if (kind == kData) slots[k].p = operands[number].data;
    if (kind == kReal) slots[k] = operands[number].real;
    if (kind == kImag) slots[k] = operands[number].imag;
    if (kind == kResultReal && fold != Fold::Sum)
      slots[k] = fold == Fold::Min ? highest(type) : lowest(type);
  }
}

Operand Slots::result(std::span<const Value> slots) const {
  Operand result;
  bool saw_nan = false;
  for (size_t k = 0; k < sources_.size(); ++k) {
    if (sources_[k].kind == kResultReal) result.real = slots[k];
    if (sources_[k].kind == kResultImag) result.imag = slots[k];
    if (sources_[k].kind == kSawNan) saw_nan = slots[k].i != 0;
  }
  if (saw_nan) result.real.f = NAN;
  return result;
}

}  // namespace cyoffload::array
