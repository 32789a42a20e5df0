#include "handwritten/shape.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <stdexcept>

#include "ir/rounding.hpp"

namespace cyoffload::handwritten {
namespace {

using array::Extents;
using array::to_text;
using Triple = std::array<int64_t, 3>;

constexpr int64_t kFewestThreads = 128, kUsualThreads = 256;  // In a group, to keep a GPU busy.

Triple padded(const Extents& sizes) {
  Triple triple{1, 1, 1};
  std::ranges::copy(sizes, triple.begin());
  return triple;
}

// Bunches should be full, and lie along the first axis, where neighbours share memory.
auto merit(const Triple& group, int64_t multiple) {
  const int64_t threads = group[0] * group[1] * group[2];
  const auto share = [](int64_t part, int64_t whole) {
    return std::min(1.0, static_cast<double>(part) / static_cast<double>(whole));
  };
  const double use = share(threads, ir::round_up(threads, multiple)) *
                     share(threads, kFewestThreads) * std::sqrt(share(group[0], multiple)) *
                     (threads > kUsualThreads ? 0.9 : 1.0);
  return std::tuple(use, -std::abs(threads - kUsualThreads), group[0]);
}

Triple choose_group(const Triple& global, const device::Limits& limits) {
  if (limits.required_group_shape[0] != 0) return limits.required_group_shape;
  std::array<Extents, 3> choices;
  for (int axis = 0; axis < 3; ++axis) {
    const int64_t most =
        std::min({global[axis], limits.max_group_shape[axis], int64_t{limits.max_group_size}});
    for (int64_t size = 1; size <= most; ++size) {
      if (global[axis] % size == 0 && global[axis] / size <= limits.max_groups[axis])
        choices[axis].push_back(size);
    }
  }
  Triple best{1, 1, 1};
  decltype(merit(best, 1)) best_merit{};
  for (const int64_t x : choices[0]) {
    for (const int64_t y : choices[1]) {
      for (const int64_t z : choices[2]) {
        if (x * y * z > limits.max_group_size) break;
        const auto next = merit({x, y, z}, std::max(limits.group_multiple, 1));
        if (next > best_merit) std::tie(best, best_merit) = std::pair(Triple{x, y, z}, next);
      }
    }
  }
  return best;
}

void check_group(const Triple& group, const Extents& local, const device::Limits& limits) {
  const auto text = [](const Triple& sizes) { return to_text({sizes.begin(), sizes.end()}); };
  const double threads =
      static_cast<double>(group[0]) * static_cast<double>(group[1]) * static_cast<double>(group[2]);
  if (threads > limits.max_group_size) {
    throw std::invalid_argument(fmt::format(
        "local_size {} is too large: a work-group of this kernel has at most {} threads",
        to_text(local), limits.max_group_size));
  }
  if (!std::ranges::equal(group, limits.max_group_shape, std::less_equal<>())) {
    throw std::invalid_argument(fmt::format("local_size {} is too large: a work-group fits in {}",
                                            to_text(local), text(limits.max_group_shape)));
  }
  if (limits.required_group_shape[0] != 0 && group != limits.required_group_shape) {
    throw std::invalid_argument(fmt::format("local_size is {}, but the kernel requires {}",
                                            to_text(local), text(limits.required_group_shape)));
  }
}

}  // namespace

compile::Shape shape_of(const Extents& global, const Extents& local, const device::Limits& limits) {
  if (global.empty() || global.size() > 3 || std::ranges::min(global) < 0) {
    throw std::invalid_argument(fmt::format(
        "global_size must be one to three sizes, none negative, not {}", to_text(global)));
  }
  if (!local.empty() && (local.size() != global.size() || std::ranges::min(local) < 1)) {
    throw std::invalid_argument(
        fmt::format("local_size must have a positive size for each of global_size {}, not {}",
                    to_text(global), to_text(local)));
  }
  const Triple threads = padded(global);
  const Triple group = local.empty() ? choose_group(threads, limits) : padded(local);
  check_group(group, local, limits);
  if (std::ranges::min(global) == 0) return {.groups = {}};
  compile::Shape shape{.rank = static_cast<int>(global.size())};
  for (int axis = 0; axis < 3; ++axis) {
    shape.groups[axis] = threads[axis] / group[axis];
    shape.group_size[axis] = static_cast<int>(group[axis]);
    if (threads[axis] % group[axis] != 0) {
      throw std::invalid_argument(
          fmt::format("global_size {} is no multiple of the work-group's {} along axis {}.\n"
                      "Round it up, and let the kernel test its index.",
                      to_text(global), group[axis], axis));
    }
    if (shape.groups[axis] > limits.max_groups[axis]) {
      throw std::invalid_argument(
          fmt::format("global_size {} needs {} work-groups along axis {}, and the most is {}",
                      to_text(global), shape.groups[axis], axis, limits.max_groups[axis]));
    }
  }
  return shape;
}

}  // namespace cyoffload::handwritten
