#include "launch/advice.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <limits>
#include <vector>

#include "schedule/follow.hpp"

namespace cyoffload::launch {
namespace {

constexpr int64_t kLeastBytes = 64 << 10;  // Less crosses in the time of a launch.
constexpr double kLeastGain = 2, kLeastSeconds = 1e-4;

// The large views for which `wanted(array)` holds, as `a`, `b`.
std::string names(const analysis::Facts& facts, const auto& wanted) {
  std::vector<std::string> found;
  for (ir::ArrayId id = 0; id < std::ssize(facts.arrays); ++id) {
    const ir::Array& array = facts.region->arrays[id];
    const auto& touched = facts.arrays[id].touched;
    if (array.storage == ir::Storage::View && array.rank() > 0 && touched &&
        touched->high - touched->low >= kLeastBytes && wanted(id)) {
      found.push_back("`" + array.name + "`");
    }
  }
  return fmt::format("{}", fmt::join(found, ", "));
}

bool is_among(const Operands& operands, ir::ArrayId array) {
  return std::ranges::count(operands.all(), array, &Operands::Operand::array) > 0;
}

}  // namespace

std::string advice_on_visitors(const analysis::Facts& facts, const Operands& operands,
                               Lodging lodging) {
  const std::string plain = names(facts, [&](ir::ArrayId id) { return !is_among(operands, id); });
  if (!plain.empty()) {
    return fmt::format(
        "{} crossed with this launch.\nWrap in cyoffload.asarray() to keep on the device.", plain);
  }
  const std::string held = names(facts, [&](ir::ArrayId id) { return !lodging.is_stored(id); });
  if (held.empty()) return "";
  return fmt::format(
      "{} crossed with this launch, since the host has a view.\n"
      "Delete NumPy arrays and memoryviews of it to keep it on the device.",
      held);
}

std::string advice_on_wrapping(Runtime& runtime, const analysis::Facts& facts,
                               const ir::Value* arguments, const schedule::Estimator& estimator,
                               const Member* pinned) {
  const Fleet::Candidates* known = runtime.fleet.candidates_if_known();
  if (pinned ? pinned->info().is_cpu : known && known->gpus.empty()) return "";
  const schedule::Card card = pinned  ? pinned->gpu.card
                              : known ? known->gpus[0].card
                                      : schedule::kFastCard;
  const schedule::Demand& demand = estimator.demand();
  const double cpu = estimator.on_cpu().expected;
  const double stored =
      stored_seconds(demand, card, {.parallelism = std::numeric_limits<double>::infinity()});
  if (cpu < kLeastSeconds || cpu < kLeastGain * stored ||
      device_seconds(demand, card, best_fit(demand)) < cpu) {
    return "";
  }
  const Operands operands(runtime.storages, facts, arguments);
  const std::string plain = names(facts, [&](ir::ArrayId id) { return !is_among(operands, id); });
  if (plain.empty()) return "";
  return fmt::format(
      "moving {} costs a GPU its win.\nIf this is called in a loop, wrap in cyoffload.asarray().",
      plain);
}

}  // namespace cyoffload::launch
