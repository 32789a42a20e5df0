// A reduction goes in stages. Each shortens one axis to a number of lanes: lane p of P folds items
// p, p + P, p + 2P and so on. Neighbouring threads then read neighbouring memory whichever axis it
// is, and a long float sum is a shallow tree, about as accurate as NumPy's pairwise one.
#include "array/reduce.hpp"

#include <algorithm>
#include <array>
#include <bit>

namespace cyoffload::array {

using namespace ir;

namespace {

constexpr std::string_view kNames[] = {"sum", "min", "max", "mean"};
constexpr int64_t kEnoughThreads = 1 << 19;  // To fill a large card twice.
constexpr int64_t kItemsPerLane = 64;        // Fewer are not worth another stage.
constexpr int64_t kWarp = 32;

struct Stage {
  Reduction reduction;
  Element input, output;
  int rank, axis;
  bool divides;
};

// Operands: the output, the input and a divisor. Extents: the output's, then the length of the
// input's axis, then how many whole rounds the lanes make after their first.
Region build(const Stage& stage) {
  Nest nest(stage.rank);
  const Expr length = nest.extra_extent(), rounds = nest.extra_extent();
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
  const auto fold_in = [&](const Expr& round) {
    nest.assign(total, fold(total, item(after(round))));
  };
  nest.repeat(rounds, fold_in);
  nest.only_if(less(after(rounds), length), [&] { fold_in(rounds); });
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
  if (length <= kItemsPerLane) return 1;
  const int64_t least = axis + 1 == source.rank() ? kWarp : 1;
  const int64_t wanted = std::max(kEnoughThreads / (source.size() / length), least);
  const auto most = std::bit_ceil<uint64_t>((length + kItemsPerLane - 1) / kItemsPerLane);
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

}  // namespace

Layout reduced_layout(const Layout& input, const Extents& axes, int64_t itemsize) {
  Layout model = input;
  for (const int64_t axis : axes) model.shape[axis] = 1;
  return dense_like(model, itemsize);
}

bool reduce(Recipes& recipes, launch::Member& member, Reduction reduction, const View& output,
            const View& input) {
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
    extents.insert(extents.end(), {length, length / lanes - 1});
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
