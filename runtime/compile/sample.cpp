#include "compile/sample.hpp"

#include "ir/evaluate.hpp"

namespace cyoffload::compile {

using namespace ir;

namespace {

constexpr int64_t kExtent = 256;

std::vector<Value> made_up_arguments(const Region& region, int64_t other_integers) {
  const Region::Slots slots = region.slots();
  std::vector<Value> arguments(slots.count);
  const auto give = [&](const Expr& expr, int64_t value) {
    if (expr->op == Op::Variable) arguments[slots.of_variable[expr->id]].i = value;
    return as_integer(expr).value_or(value);
  };
  for (VarId id = 0; id < static_cast<VarId>(region.variables.size()); ++id) {
    const Variable& var = region.variables[id];
    if (var.in && !var.type.is_float())
      give(region.read(id), std::min(other_integers, highest(var.type).i & INT64_MAX));
  }
  give(region.loop().operands[1], kExtent);
  for (size_t id = 0; id < region.arrays.size(); ++id) {
    const Array& array = region.arrays[id];
    if (!array.on_host()) continue;
    // Nothing follows these addresses.
    arguments[slots.of_array[id]].i = static_cast<int64_t>(id + 1) << 48;
    const bool fortran_order = array.rank() > 1 && as_integer(array.strides[0]);
    int64_t stride = array.itemsize;
    for (int k = 0; k < array.rank(); ++k) {
      const int axis = fortran_order ? k : array.rank() - 1 - k;
      stride = give(array.strides[axis], stride);
      stride *= give(array.extents[axis], k < 4 ? kExtent : 1);
    }
  }
  return arguments;
}

}  // namespace

analysis::Facts sample_launch(const Region& region) {
  return analysis::analyse(region, made_up_arguments(region, kExtent).data());
}

Kernel sample_kernel(const Region& region, emit::Language language) {
  Kernel kernel;
  // An integer argument may be a length, a step or a start.
  for (const int64_t other_integers : {kExtent, int64_t{3}, int64_t{1}, int64_t{0}}) {
    const analysis::Facts facts =
        analysis::analyse(region, made_up_arguments(region, other_integers).data());
    kernel = facts.finding.verdict == analysis::Verdict::Dependent
                 ? Kernel{.obstacle = facts.finding.reason}
                 : make_kernel(facts, analysis::plan_transfers(facts), {.language = language});
    if (kernel.obstacle.empty()) break;
  }
  kernel.obstacle = kernel.obstacle.substr(0, kernel.obstacle.find('\n'));
  return kernel;
}

}  // namespace cyoffload::compile
