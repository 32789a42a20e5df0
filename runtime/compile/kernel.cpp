#include "compile/kernel.hpp"

#include <algorithm>
#include <bit>

#include "compile/kernel_source.hpp"
#include "compile/obstacles.hpp"
#include "ir/rounding.hpp"
#include "ir/walk.hpp"
#include "transform/accumulate.hpp"
#include "transform/buffers.hpp"
#include "transform/carry.hpp"
#include "transform/columns.hpp"
#include "transform/disguise.hpp"
#include "transform/fence.hpp"
#include "transform/group_reduce.hpp"
#include "transform/promote.hpp"
#include "transform/simplify.hpp"
#include "transform/speculate.hpp"

namespace cyoffload::compile {

using namespace ir;
using analysis::Facts;
using transform::DeviceRegion;

namespace {

constexpr int64_t kMaxUnrolledTrips = 8;
constexpr int64_t kMaxConstantStride = 128;
constexpr int64_t kFewGroups = 1024;
constexpr int64_t kManyGroups = 1 << 22;
constexpr int64_t kMaxGroupsAlongAxis = 65535;  // CUDA's limit on the second and third.
constexpr int64_t kMaxScratchBytes = 1 << 30;

// The arguments that make an inner loop short, such as a number of dimensions.
std::map<VarId, int64_t> small_lengths(const Region& region, const Facts& facts) {
  std::map<VarId, int64_t> lengths;
  for_each_stmt(region.loop().body, [&](const Stmt& stmt) {
    if (stmt.kind != Kind::For) return;
    const analysis::Range trips = facts.stmts[stmt.id].trips;
    if (!trips.single() || trips.high > kMaxUnrolledTrips) return;
    for_each_read(stmt, [&](VarId id) {
      const bool given = std::ranges::count(facts.relied_on, id) > 0;
      if (given && std::abs(facts.values[id].i) <= kMaxUnrolledTrips)
        lengths[id] = facts.values[id].i;
    });
  });
  return lengths;
}

bool computes_in(const Region& region, Type type) {
  return any_stmt(region.body, [&](const Stmt& stmt) {
    bool found = stmt.touches_memory() && stmt.element == type;
    for_each_expr(stmt, [&](const Expr& expr) {
      for_each_node(expr, [&](const Expr& node) { found |= node->type == type; });
    });
    return found;
  });
}

void check_target(Kernel& kernel, const Region& region, const Facts& facts, const Target& target) {
  const bool wide_updates =
      std::ranges::any_of(facts.arrays, [](const analysis::ArrayFacts& array) {
        return array.sharing == analysis::Sharing::Accumulated && array.element.bytes() == 8;
      });
  if (!target.doubles && computes_in(region, kF64)) {
    kernel.obstacle =
        "the device has no `double`.\nUse `float` throughout, literals too, as in `<float>0.5`.";
  } else if (!target.wide_atomics && wide_updates) {
    kernel.obstacle = "the device cannot update 64-bit elements atomically.\nUse 32-bit elements.";
  } else if (!target.exact_floats && computes_in(region, kF32)) {
    const std::string fault =
        "the device flushes tiny `float` values or rounds their division loosely";
    if (region.fastmath) {
      kernel.note = "fastmath allows it although " + fault + ".";
    } else {
      kernel.obstacle = fault + ".\nAllow that with `# cyoffload: fastmath=True`.";
    }
  }
}

// Applies the first mapping that fits. Those after it are the kernel's rivals.
DeviceRegion map_to_threads(Kernel& kernel, const DeviceRegion& unmapped,
                            const std::vector<Mapping>& wanted, const Target& target) {
  std::vector<Mapping> ranked = rank_mappings(unmapped);
  std::erase_if(ranked, [&](Mapping each) {
    // The size of a box is part of its kernel.
    if (each.kind == Mapping::Kind::Boxes) return !target.specialise || !target.teamwork;
    return each.kind == Mapping::Kind::Teams && !target.teamwork;
  });
  ranked.insert(ranked.begin(), wanted.begin(), wanted.end());
  for (auto mapping = ranked.begin();; ++mapping) {
    DeviceRegion device = unmapped;
    if (!apply(*mapping, device)) continue;
    kernel.mapping = *mapping;
    // Groups set the order of a float reduction, which must be the same in every launch.
    if (wanted.empty() && device.region.state.empty() &&
        !device.has_private_memory(unmapped.region.body))
      kernel.rivals.assign(mapping + 1, ranked.end());
    return device;
  }
}

void describe_launch(Kernel& kernel, const DeviceRegion& device) {
  for (size_t k = 0; k < kernel.axes.size(); ++k) {
    const transform::GridAxis& axis = device.grid[k];
    kernel.axes[k] = {.is_region_loop = axis.loop == device.facts.region->loop().id,
                      .trips = axis.trips,
                      .group_size = axis.group_size,
                      .per_group = axis.per_group};
  }
  kernel.scratch_bytes = device.scratch_bytes;
  kernel.max_groups = device.wants_few_groups ? kFewGroups : kManyGroups;
  if (device.scratch_bytes == 0) return;
  kernel.max_groups = std::min(
      kernel.max_groups, kMaxScratchBytes / (device.scratch_bytes * device.threads_per_group()));
  if (kernel.max_groups == 0)
    kernel.obstacle = "each iteration needs too much scratch memory for a GPU.";
}

}  // namespace

Shape Kernel::shape(int64_t begin, int64_t end, int64_t room) const {
  Shape shape;
  for (size_t k = 0; k < axes.size(); ++k) {
    const int64_t trips = axes[k].is_region_loop ? end - begin : axes[k].trips;
    shape.group_size[k] = axes[k].group_size;
    shape.groups[k] = std::clamp<int64_t>(divide_up(trips, axes[k].per_group), 1,
                                          k == 0 ? kManyGroups : kMaxGroupsAlongAxis);
  }
  const int64_t most = std::min(max_groups, room);
  while (shape.group_count() > most) {
    int64_t& largest = *std::ranges::max_element(shape.groups);
    largest = std::min(largest - 1, std::max(largest / 2, most / (shape.group_count() / largest)));
  }
  return shape;
}

bool Kernel::has_status() const {
  return std::ranges::count(parameters, Parameter::Kind::Status, &Parameter::kind) > 0;
}

double Kernel::parallelism(int64_t iterations) const {
  double threads = 1;
  for (const Axis& axis : axes) {
    const auto trips = static_cast<double>(axis.is_region_loop ? iterations : axis.trips);
    threads *= std::max(1.0, trips * axis.group_size / static_cast<double>(axis.per_group));
  }

  return std::min(threads, static_cast<double>(max_groups * group_size()));
}

Value to_device(Type type, Value value) {
  return type == kF32 ? Value{.i = std::bit_cast<uint32_t>(static_cast<float>(value.f))} : value;
}

Value from_device(Type type, Value value) {
  return type == kF32 ? Value{.f = std::bit_cast<float>(static_cast<uint32_t>(value.i))} : value;
}

Kernel make_kernel(const Facts& planned, const analysis::Transfers& transfers, const Target& target,
                   const std::vector<Mapping>& wanted) {
  if (!transfers.obstacle.empty()) return {.obstacle = transfers.obstacle};
  if (auto obstacle = gpu_obstacle(*planned.region); !obstacle.reason.empty())
    return {.obstacle = obstacle.reason};
  const auto columns = transform::pull_out_columns(planned);
  const Facts& facts = columns ? columns->facts : planned;
  analysis::Assumptions shown;
  Region region = transform::speculate(*facts.region, facts, shown);
  const auto lengths =
      target.specialise ? small_lengths(region, facts) : std::map<VarId, int64_t>();
  region = transform::simplify(transform::specialise(std::move(region), lengths));
  region = transform::promote_elements(std::move(region), facts, shown);
  Kernel kernel{.contract = region.fastmath};
  check_target(kernel, region, facts, target);
  if (!kernel.obstacle.empty()) return kernel;

  DeviceRegion device = map_to_threads(
      kernel,
      {std::move(region), facts, planned, transfers, target.max_group_size, target.group_memory},
      wanted, target);
  device.region = transform::carry_stored_values(std::move(device.region), facts, shown);
  transform::bind_buffers(device, target.specialise ? kMaxConstantStride : 0);
  transform::reduce_in_groups(device);
  transform::share_updates(device);
  transform::disguise_extrema(device);
  if (target.language == emit::Language::OpenCL) transform::fence_barriers(device.region.body);
  describe_launch(kernel, device);
  write_source(kernel, device, target);
  return kernel;
}

}  // namespace cyoffload::compile
