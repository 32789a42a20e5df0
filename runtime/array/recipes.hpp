// The regions that operations on Arrays have needed so far. Any thread may call any function.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>

#include "array/nest.hpp"
#include "launch/device_only.hpp"

namespace cyoffload::launch {
struct Member;
}

namespace cyoffload::array {

// A nest has a loop for each axis, a formula may add one, and the IR allows 16.
inline constexpr int kMostAxes = 15;

class Recipe {
 public:
  Recipe(launch::Runtime& runtime, const ir::Region& prepared, std::string_view name);

  // False if the device cannot run it, and nothing has changed.
  bool run(launch::Member& member, std::span<const int64_t> extents,
           std::span<const Operand> operands);

  // The same for a `reduction`, which it waits for.
  std::optional<Operand> fold(launch::Member& member, std::span<const int64_t> extents,
                              const Operand& input, Fold how);

 private:
  launch::Runtime& runtime_;
  const Slots slots_;
  launch::DeviceOnlyRegion region_;
};

// The runtime holds on to its regions, so keep it for good.
class Recipes {
 public:
  explicit Recipes(launch::Runtime& runtime) : runtime_(runtime) {}

  launch::Runtime& runtime() const { return runtime_; }

  // `variant` holds all that `build` depends on, but for the name.
  Recipe& get(std::string_view name, std::string_view variant,
              const std::function<ir::Region()>& build);

 private:
  launch::Runtime& runtime_;
  std::unordered_map<std::string, std::unique_ptr<Recipe>> by_key_;
};

}  // namespace cyoffload::array
