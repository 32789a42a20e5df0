// Where Arrays are made and where operations on them run. A null member is the host.
// All of these throw schedule::NoSuchDevice.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "array/view.hpp"
#include "launch/runtime.hpp"

namespace cyoffload::array {

// For "auto", the device of the pin that is in force.
launch::Member* member_named(launch::Runtime& runtime, const std::string& name);

// Also moves the storage there, unless it is shared.
void pin_storage(launch::Runtime& runtime, launch::Storage& storage, const std::string& name);

// The pinned device. Without a pin, that of the largest operand that lives on one.
launch::Member* place(launch::Runtime& runtime, std::span<const View* const> operands);

// Tells traces and strict pins of an operation that NumPy does while this lives.
class HostRun {
 public:
  HostRun(launch::Runtime& runtime, std::string name, std::span<const View* const> operands);
  void finish();

 private:
  int64_t bytes_fetched() const;

  schedule::Watch& watch_;
  const launch::Clock::time_point start_ = launch::Clock::now();
  std::vector<const launch::Storage*> storages_;
  schedule::Record record_;
  bool misses_pin_;
};

}  // namespace cyoffload::array
