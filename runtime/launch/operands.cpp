#include "launch/operands.hpp"

#include <algorithm>
#include <utility>

#include "launch/fleet.hpp"

namespace cyoffload::launch {
namespace {

// A look at this share of a storage ends its streak.
constexpr int64_t kLargeShare = 8;

void end_streak(Habit& habit) {
  habit = {.earlier_streak = habit.streak > 0 ? habit.streak : habit.earlier_streak};
}

}  // namespace

Operands::Operands(const Storages& storages, const analysis::Facts& facts,
                   const ir::Value* arguments) {
  operands_.reserve(facts.arrays.size());
  for (ir::ArrayId id = 0; id < std::ssize(facts.arrays); ++id) {
    const analysis::ArrayFacts& array = facts.arrays[id];
    if (!facts.region->arrays[id].on_host() || (array.touched && array.touched->empty())) continue;
    const auto* data = static_cast<const char*>(arguments[facts.slots.of_array[id]].p);
    Storage* const storage = storages.find(data);
    if (!storage) continue;
    const int64_t place = data - storage->host();
    Span span = storage->all();
    if (const auto& touched = array.touched) {
      span = span.within({place + static_cast<int64_t>(touched->low),
                          place + static_cast<int64_t>(touched->high) + 1});
    }
    operands_.push_back({id, storage, place, span, array.written ? Use::Write : Use::Read});
  }
}

std::optional<schedule::Pin> Operands::pin() const {
  std::optional<schedule::Pin> found;
  for (const Operand& operand : operands_) {
    const schedule::Pin pin = operand.storage->pin();
    if (pin == schedule::Pin{}) continue;
    if (operand.use != Use::Read) return pin;
    if (!found) found = pin;
  }
  return found;
}

Operands::Whereabouts Operands::survey() const {
  Whereabouts found;
  int64_t largest = -1;
  std::pair<bool, int64_t> strongest_claim{false, -1};
  const auto lock = Storages::lock();
  for (auto operand = operands_.begin(); operand != operands_.end(); ++operand) {
    Storage& storage = *operand->storage;
    const int64_t bytes = operand->span.bytes();
    const auto add = [&](double& total, int64_t more) { total += static_cast<double>(more); };
    add(found.bytes, bytes);
    add(found.bytes_written, operand->use == Use::Read ? 0 : bytes);
    add(found.newer_on_host,
        storage.device() ? storage.newer_on_host_.bytes_within(operand->span) : bytes);
    add(found.newer_on_device, storage.newer_on_device_.bytes_within(operand->span));
    if (const std::pair claim(storage.shared(), bytes);
        storage.device() && claim > strongest_claim) {
      strongest_claim = claim;
      found.home = storage.device();
      found.shared = storage.shared();
    }
    if (std::ranges::find(operands_, &storage, &Operand::storage) != operand) continue;
    Habit& habit = storage.habit_;
    if (habit.seen * kLargeShare > storage.all().end) end_streak(habit);
    found.habit.seen += std::exchange(habit.seen, 0);
    found.habit.looks += std::exchange(habit.looks, 0);
    if (bytes > largest) {
      largest = bytes;
      found.habit.streak = habit.streak;
      found.habit.earlier_streak = habit.earlier_streak;
    }
    ++habit.streak;
  }
  return found;
}

void Operands::overlook_host() const {
  const auto lock = Storages::lock();
  for (const Operand& operand : operands_) {
    operand.storage->habit_.seen = 0;
    operand.storage->habit_.looks = 0;
  }
}

void Operands::break_streaks() const {
  const auto lock = Storages::lock();
  for (const Operand& operand : operands_) end_streak(operand.storage->habit_);
}

Lodging Operands::lodging_on(const Member* member) const {
  // Two storages may have been made of overlapping parts of another library's array.
  const auto addresses = [](const Operand& operand) {
    const auto first = reinterpret_cast<intptr_t>(operand.storage->origin());
    return Span{first + operand.span.begin, first + operand.span.end};
  };
  const auto must_visit = [&](const Operand& operand) {
    const Storage& storage = *operand.storage;
    const auto meets = [&](const Operand& other) {
      return other.storage != &storage && addresses(other).overlaps(addresses(operand));
    };
    if (storage.shared() && operand.use != Use::Read && std::ranges::any_of(operands_, meets))
      return true;
    return operand.array >= Lodging::kMostArrays || storage.is_held(operand.span, operand.use) ||
           (member && storage.shared() && storage.device() != member);
  };
  Lodging lodging;
  const auto lock = Storages::lock();
  const bool any_must = std::ranges::any_of(operands_, must_visit);
  for (const Operand& operand : operands_) {
    // Holding one view of a storage on the host may be in the way of another.
    const auto drags = [&](const Operand& other) {
      return other.storage == operand.storage && must_visit(other);
    };
    if (!any_must || std::ranges::none_of(operands_, drags))
      lodging.stored |= uint64_t{1} << operand.array;
  }
  return lodging;
}

std::list<HostAccess> Operands::hold_on_host(Lodging lodging, Traffic& traffic) const {
  std::list<HostAccess> holds;
  for (const auto& [array, storage, data, span, use] : operands_) {
    if (lodging.is_stored(array)) continue;
    const int64_t before = storage->bytes_to_host();
    holds.emplace_back(storage->shared_from_this(), span, use);
    traffic.to_host += storage->bytes_to_host() - before;
  }
  return holds;
}

}  // namespace cyoffload::launch
