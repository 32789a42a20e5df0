#include "array/recipes.hpp"

#include "ir/text.hpp"
#include "schedule/lock.hpp"
#include "transform/prepare.hpp"

namespace cyoffload::array {

Recipe::Recipe(launch::Runtime& runtime, const ir::Region& prepared, std::string_view name)
    : runtime_(runtime), slots_(prepared), region_(ir::to_text(prepared), std::string(name)) {}

bool Recipe::run(launch::Member& member, std::span<const int64_t> extents,
                 std::span<const Operand> operands) {
  return region_.launch(runtime_, slots_.pack(extents, operands).data(), &member);
}

std::optional<Operand> Recipe::fold(launch::Member& member, std::span<const int64_t> extents,
                                    const Operand& input, Fold how) {
  std::vector<ir::Value> slots(slots_.size());
  slots_.pack_into(slots, extents, {&input, 1}, how);
  if (!region_.launch(runtime_, slots.data(), &member)) return std::nullopt;
  return slots_.result(slots);
}

Recipe& Recipes::get(std::string_view name, std::string_view variant,
                     const std::function<ir::Region()>& build) {
  std::string key = std::string(name).append(1, ' ').append(variant);
  {
    const auto lock = schedule::lock_books();
    if (const auto found = by_key_.find(key); found != by_key_.end()) return *found->second;
  }
  auto fresh = std::make_unique<Recipe>(runtime_, transform::prepare(build()), name);
  const auto lock = schedule::lock_books();
  return *by_key_.try_emplace(std::move(key), std::move(fresh)).first->second;
}

}  // namespace cyoffload::array
