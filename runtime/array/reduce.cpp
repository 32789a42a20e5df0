// A reduction goes in stages. Each shortens one axis to a number of lanes: lane p of P folds items
// p, p + P, p + 2P and so on. Neighbouring threads then read neighbouring memory whichever axis it
// is, and a long float sum is a shallow tree, about as accurate as NumPy's pairwise one.
#include "array/reduce.hpp"
#include "ir/rounding.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

#include "compile/kernel.hpp"

namespace cyoffload::array {

using namespace ir;

namespace {

constexpr std::string_view kNames[] = {"sum", "min", "max", "mean"};
constexpr int64_t kEnoughThreads = 1 << 18;  // To fill a large card.
constexpr int64_t kItemsPerLane = 64;        // Fewer are not worth another stage.
constexpr int64_t kFewItems = 1 << 14;       // A second launch takes longer than folding these.
constexpr int64_t kManyItems = 1 << 20;      // Reading these badly takes longer than a launch.
constexpr int64_t kWarp = 32;
constexpr int kBatch = 8;  // Loads that a thread has in flight.

struct Stage {
  Reduction reduction;
  Element input, output;
  int rank, axis;
  bool divides;
};

// Operands: the output, the input and a divisor. Extents: the output's, then the length of the
// input's axis, then how many whole batches every lane has after its first item.
Region build(const Stage& stage) {
  Nest nest(stage.rank);
  const Expr length = nest.extra_extent(), batches = nest.extra_extent();
  const Expr lanes = nest.extent(stage.axis), lane = nest.counters()[stage.axis];
  std::vector<Expr> extents;
  for (int axis = 0; axis < stage.rank; ++axis)
    extents.push_back(axis == stage.axis ? length : nest.extent(axis));
  const ArrayId output = nest.array(0, stage.output), input = nest.array(1, stage.input, extents);
  const auto item = [&](const Expr& index) {
    std::vector<Expr> indexes = nest.counters();
    indexes[stage.axis] = index;
    return nest.keep(convert(nest.load(input, indexes), stage.output));
  };
  const auto after = [&](const Expr& round) {
    return add(lane, mul(add(round, integer(1)), lanes));
  };
  const auto fold = stage.reduction == Reduction::Min   ? smaller
                    : stage.reduction == Reduction::Max ? larger
                                                        : plus;
  Number total = item(lane);
  const auto in_batch = [&](const Expr& number, const Expr& k) {
    return after(add(mul(number, integer(kBatch)), k));
  };
  nest.repeat(batches, [&](const Expr& number) {
    std::vector<Number> items;
    for (int k = 0; k < kBatch; ++k) items.push_back(item(in_batch(number, integer(k))));
    for (const Number& each : items) nest.assign(total, fold(total, each));
  });
  nest.repeat(integer(kBatch), [&](const Expr& k) {
    const Expr index = in_batch(batches, k);
    nest.only_if(less(index, length), [&] { nest.assign(total, fold(total, item(index))); });
  });
  if (stage.divides) {
    const Expr count = nest.scalar(2, element_of(total.type())).real;
    total = {binary(Op::Div, total.real, count),
             total.imag ? binary(Op::Div, total.imag, count) : nullptr};
  }
  nest.store(output, total);
  return nest.finish();
}

int64_t lanes_for(const Layout& source, int axis) {
  const int64_t length = source.shape[axis];
  // Along the fastest axis, only the lanes of one row read neighbouring memory.
  const bool is_fastest = axis + 1 == source.rank();
  const int64_t items = is_fastest && source.size() > kManyItems ? kBatch : kItemsPerLane;
  const int64_t wanted =
      std::max(kEnoughThreads / (source.size() / length), is_fastest ? kWarp : 1);
  const auto most = std::bit_ceil<uint64_t>(ir::divide_up(length, items));
  return static_cast<int64_t>(std::min(std::bit_floor<uint64_t>(wanted), most));
}

// Of those along which the target does not move. There is one.
int longest_reduced_axis(const Layout& target) {
  int longest = -1;
  for (int axis = 0; axis < target.rank(); ++axis) {
    if (target.strides[axis] == 0 && (longest < 0 || target.shape[axis] >= target.shape[longest]))
      longest = axis;
  }
  return longest;
}

// In one launch, as a loop's reduction. The host then folds each group's result.
bool reduce_to_scalar(Recipes& recipes, launch::Member& member, Reduction how, const View& output,
                      const View& input) {
  Layout source = input.layout;
  collapse({&source, 1});
  if (source.rank() > kMostAxes) return false;
  const Element element = output.type.element;
  const Fold fold = how == Reduction::Min   ? Fold::Min
                    : how == Reduction::Max ? Fold::Max
                                            : Fold::Sum;
  const auto region = [&] {
    const Input stored{input.type.element};
    return reduction(source.rank(), fold, {&stored, 1},
                     [&](Nest&, std::span<const Number> in) { return convert(in[0], element); });
  };
  const std::string variant{static_cast<char>(input.type.element), static_cast<char>(element),
                            static_cast<char>(source.rank())};
  const Operand operand{input.storage->host() + source.offset, source.strides.data()};
  auto result = recipes.get(kNames[static_cast<int>(how)], variant, std::cref(region))
                    .fold(member, source.shape, operand, fold);
  if (!result) return false;
  if (how == Reduction::Mean) result->real.f /= static_cast<double>(source.size());
  const Value bits = compile::to_device(part_type(element), result->real);
  const launch::HostAccess access(output.storage, output.hull(), launch::Use::Overwrite);
  std::memcpy(output.data(), &bits, output.type.itemsize);
  return true;
}

}  // namespace

Layout reduced_layout(const Layout& input, const Extents& axes, int64_t itemsize) {
  Layout model = input;
  for (const int64_t axis : axes) model.shape[axis] = 1;
  return dense_like(model, itemsize);
}

bool reduce(Recipes& recipes, launch::Member& member, Reduction reduction, const View& output,
            const View& input) {
  if (output.layout.rank() == 0 && !is_complex(output.type.element) &&
      input.layout.size() <= kFewItems)
    return reduce_to_scalar(recipes, member, reduction, output, input);
  const int64_t count = input.layout.size() / output.layout.size();
  View source = input;
  Layout target = broadcast(output.layout, input.layout.shape);
  for (bool last = false; !last;) {
    std::array layouts{std::move(source.layout), std::move(target)};
    collapse(layouts);
    if (std::ranges::count(layouts[1].strides, 0) == 0) {
      for (Layout& layout : layouts) insert_axis(layout, layout.rank());
    }
    source.layout = std::move(layouts[0]);
    target = std::move(layouts[1]);
    if (target.rank() > kMostAxes) return false;
    const int axis = longest_reduced_axis(target);
    const int64_t length = target.shape[axis], lanes = lanes_for(source.layout, axis);
    target.shape[axis] = lanes;
    last = target.size() == output.layout.size();
    View partial =
        last ? View{output.storage, target, output.type}
             : make_view(recipes.runtime(), dense(target.shape, output.type.itemsize), output.type);

    const Stage stage{reduction,
                      source.type.element,
                      output.type.element,
                      target.rank(),
                      axis,
                      last && reduction == Reduction::Mean};
    const std::string variant{static_cast<char>(stage.input), static_cast<char>(stage.output),
                              static_cast<char>(stage.rank), static_cast<char>(stage.axis),
                              static_cast<char>(stage.divides)};
    Extents extents = target.shape;
    extents.insert(extents.end(), {length, (length / lanes - 1) / kBatch});
    const Operand operands[] = {{partial.data(), partial.layout.strides.data()},
                                {source.data(), source.layout.strides.data()},
                                {.real = {.f = static_cast<double>(count)}}};
    Recipe& recipe =
        recipes.get(kNames[static_cast<int>(reduction)], variant, [&] { return build(stage); });
    if (!recipe.run(member, extents, operands)) return false;
    source = std::move(partial);
  }
  return true;
}

}  // namespace cyoffload::array
