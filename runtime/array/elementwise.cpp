#include "array/elementwise.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <optional>
#include <stdexcept>

#include "array/ufuncs.hpp"

namespace cyoffload::array {
namespace {

constexpr size_t kMostInputs = 3;
constexpr int64_t kWidestUnit = 8;

char letter(auto number) { return static_cast<char>('a' + static_cast<int>(number)); }

ir::Region build(std::string_view ufunc, int rank, Element output, std::span<const Term> terms) {
  std::vector<Input> inputs;
  for (const Term& term : terms)
    inputs.push_back({term.view ? term.view->type.element : term.element, !term.view});
  const Formula formula = find_ufunc(ufunc, terms[0].element);
  return elementwise(rank, output, inputs, [&](Nest& nest, std::span<const Number> stored) {
    std::vector<Number> values;
    for (size_t k = 0; k < terms.size(); ++k)
      values.push_back(nest.keep(convert(stored[k], terms[k].element)));
    return formula(nest, values);
  });
}

// `layouts` stand for the output's and then for those of the inputs that are views.
bool run(Recipes& recipes, launch::Member& member, std::string_view ufunc, const View& output,
         std::span<const Term> inputs, std::span<Layout> layouts) {
  collapse(layouts);
  const int rank = layouts[0].rank();
  if (rank > kMostAxes) return false;
  const Layout* next = layouts.data();
  const auto operand_of = [&next](const View& view) {
    const Layout& layout = *next++;
    return Operand{view.storage->host() + layout.offset, layout.strides.data()};
  };
  std::array<Operand, 1 + kMostInputs> operands{operand_of(output)};
  std::string variant{letter(rank), letter(output.type.element)};
  for (size_t k = 0; k < inputs.size(); ++k) {
    const auto& [view, element, real, imag] = inputs[k];
    operands.at(k + 1) = view ? operand_of(*view) : Operand{.real = real, .imag = imag};
    variant += {letter(element), view ? letter(view->type.element) : '-'};
  }
  const auto region = [&] { return build(ufunc, rank, output.type.element, inputs); };
  return recipes.get(ufunc, variant, std::cref(region)).run(member, layouts[0].shape, operands);
}

// Another library's memory is only known to be aligned for its own items.
int64_t known_alignment(const View& view) {
  if (!view.storage->shared()) return kWidestUnit;
  const int64_t part = view.type.itemsize / (is_complex(view.type.element) ? 2 : 1);
  return std::min(part & -part, kWidestUnit);
}

// Moves the bytes in the widest units that they allow, whatever the items are.
bool copy_bytes(Recipes& recipes, launch::Member& member, const View& output, const View& input) {
  const int64_t itemsize = output.type.itemsize;
  std::array layouts{of_bytes(output.layout, itemsize), of_bytes(input.layout, itemsize)};
  collapse(layouts);
  int64_t bits = known_alignment(output) | known_alignment(input) | layouts[0].shape.back();
  for (Layout layout : layouts) {
    if (layout.strides.back() != 1) bits = 1;
    select(layout, layout.rank() - 1, 0);
    bits |= alignment_of(layout, kWidestUnit);
  }
  const int64_t bytes = bits & -bits;
  for (Layout& layout : layouts)
    slice(layout, layout.rank() - 1, 0, bytes, layout.shape.back() / bytes);
  constexpr Element kUnits[] = {Element::U8, Element::U16, Element::U32, Element::U64};
  const DType unit = dtype_of(kUnits[std::countr_zero<uint64_t>(bytes)]);
  const View source{input.storage, {}, unit};
  const Term term{&source, unit.element};
  return run(recipes, member, kCopy, {output.storage, {}, unit}, {&term, 1}, layouts);
}

View spread(const View& input, const Extents& shape) {
  return {input.storage, broadcast(input.layout, shape), input.type};
}

View make_like(Recipes& recipes, const View& model) {
  return make_view(recipes.runtime(), dense_like(model.layout, model.type.itemsize), model.type);
}

}  // namespace

Layout result_layout(std::span<const Term> inputs, int64_t itemsize) {
  Extents shape;
  for (const Term& input : inputs) {
    if (input.view && input.view->layout.shape != shape)
      shape = broadcast_shapes(shape, input.view->layout.shape);
  }
  std::optional<Layout> agreed;
  for (const Term& input : inputs) {
    if (shape.size() < 2 || !input.view || input.view->layout.shape != shape) continue;
    Layout own = dense_like(input.view->layout, itemsize);
    if (agreed && own != *agreed) return dense(std::move(shape), itemsize);
    agreed = std::move(own);
  }
  return agreed ? *std::move(agreed) : dense(std::move(shape), itemsize);
}

bool apply(Recipes& recipes, launch::Member& member, std::string_view ufunc, const View& output,
           std::span<const Term> inputs) {
  std::vector<Layout> layouts;
  layouts.reserve(1 + inputs.size());
  layouts.push_back(output.layout);
  bool overlaps = false;
  for (const Term& input : inputs) {
    if (!input.view) continue;
    if (input.view->layout.rank() > output.layout.rank())
      throw std::invalid_argument(
          fmt::format("an output of shape {} cannot take an input of shape {}",
                      to_text(output.layout.shape), to_text(input.view->layout.shape)));
    layouts.push_back(broadcast(input.view->layout, output.layout.shape));
    overlaps |= clobbers(output, *input.view);
  }
  if (output.layout.size() == 0) return true;
  if (!overlaps) return run(recipes, member, ufunc, output, inputs, layouts);
  const View result = make_like(recipes, output);
  return apply(recipes, member, ufunc, result, inputs) && copy(recipes, member, output, result);
}

bool copy(Recipes& recipes, launch::Member& member, const View& output, const View& input) {
  const View source = spread(input, output.layout.shape);
  if (output.layout.size() == 0 || output == input) return true;
  if (output.type != input.type) {
    const Term term{&source, output.type.element};
    return apply(recipes, member, kCopy, output, {&term, 1});
  }
  if (!clobbers(output, source)) return copy_bytes(recipes, member, output, source);
  const View kept = make_like(recipes, input);
  return copy(recipes, member, kept, input) && copy(recipes, member, output, kept);
}

}  // namespace cyoffload::array
