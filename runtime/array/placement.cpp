#include "array/placement.hpp"

#include <algorithm>
#include <optional>
#include <utility>

#include "launch/execution.hpp"

namespace cyoffload::array {
namespace {

using launch::Member;
using launch::Runtime;
using schedule::Pin;

Pin pin_over(const Runtime& runtime, std::span<const View* const> operands) {
  runtime.check_options();
  std::optional<Pin> own;
  for (const View* operand : operands) {
    if (const Pin pin = operand->storage->pin(); !own && pin != Pin{}) own = pin;
  }
  return runtime.watch.pin_for(own);
}

Member* where_most_lives(std::span<const View* const> operands) {
  Member* home = nullptr;
  std::pair<bool, int64_t> most{false, -1};
  for (const View* operand : operands) {
    Member* const member = operand->storage->device();
    const std::pair weight(operand->storage->shared(), operand->bytes());
    if (!member || weight <= most) continue;
    home = member;
    most = weight;
  }
  return home;
}

}  // namespace

Member* member_named(Runtime& runtime, const std::string& name) {
  const Pin named = schedule::parse_pin(name);
  const Pin in_force = pin_over(runtime, {});
  return runtime.fleet.find(named == Pin{} || runtime.watch.switched_off() ? in_force : named);
}

void pin_storage(Runtime& runtime, launch::Storage& storage, const std::string& name) {
  const Pin pin = schedule::parse_pin(name);
  if (pin == Pin{}) return storage.set_pin(pin);
  Member* const member = member_named(runtime, name);
  if (!storage.shared()) storage.move_to(member);
  storage.set_pin(pin);
}

Member* place(Runtime& runtime, std::span<const View* const> operands) {
  const Pin pin = pin_over(runtime, operands);
  Member* const member = pin == Pin{} ? where_most_lives(operands) : runtime.fleet.find(pin);
  const auto is_stuck_elsewhere = [&](const View* operand) {
    return operand->storage->shared() && operand->storage->device() != member;
  };
  return std::ranges::any_of(operands, is_stuck_elsewhere) ? nullptr : member;
}

HostRun::HostRun(Runtime& runtime, std::string name, std::span<const View* const> operands)
    : watch_(runtime.watch), record_{.file = "<cyoffload>", .function = std::move(name)} {
  const Pin pin = pin_over(runtime, operands);
  misses_pin_ = pin.needs_driver();
  record_.device = "cpu";
  if (misses_pin_ || (pin == Pin{} && where_most_lives(operands)))
    record_.reason = "only NumPy computes `" + record_.function + "` of such arguments.";
  for (const View* operand : operands) {
    record_.iterations = std::max(record_.iterations, operand->layout.size());
    if (std::ranges::count(storages_, operand->storage.get()) == 0)
      storages_.push_back(operand->storage.get());
  }
  record_.bytes_to_host = -bytes_fetched();
}

void HostRun::finish() {
  if (misses_pin_) watch_.report_miss(record_);
  if (!watch_.recording()) return;
  record_.bytes_to_host += bytes_fetched();
  record_.seconds = launch::seconds_since(start_);
  watch_.record(record_);
}

int64_t HostRun::bytes_fetched() const {
  int64_t bytes = 0;
  for (const launch::Storage* storage : storages_) bytes += storage->bytes_to_host();
  return bytes;
}

}  // namespace cyoffload::array
