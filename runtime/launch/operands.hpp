// The arrays of one launch that lie in storages.
#pragma once

#include <list>
#include <optional>
#include <vector>

#include "launch/mirrors.hpp"
#include "launch/on_device.hpp"
#include "launch/storage_access.hpp"
#include "launch/storages.hpp"

namespace cyoffload::launch {

class Operands {
 public:
  struct Operand {
    ir::ArrayId array;
    Storage* storage;
    int64_t data;  // The place of its element 0.
    Span span;     // What the launch may touch.
    Use use;
  };

  // What the scheduler needs to know of them.
  struct Whereabouts {
    Member* home = nullptr;  // Of the largest that has one.
    bool shared = false;     // With another library, so that it cannot leave that home.
    double bytes = 0, bytes_written = 0;
    double newer_on_host = 0, newer_on_device = 0;
    Habit habit;  // The streaks of the largest, and the host's small looks at all.
  };

  // The caller keeps the storages alive.
  Operands(const Storages& storages, const analysis::Facts& facts, const ir::Value* arguments);

  const std::vector<Operand>& all() const { return operands_; }

  // That of the first pinned array that is written, else of the first that is read.
  std::optional<schedule::Pin> pin() const;

  // Counts a launch in each storage's habit.
  Whereabouts survey() const;
  // The latest host accesses were a launch's, which could as well have run on a device.
  void overlook_host() const;
  // A launch had to move much of them, so their streaks end.
  void break_streaks() const;

  // Those that a kernel on this device can use in their storages. The host has a hold on the
  // others, or they cannot leave another device. A null member stands for any.
  Lodging lodging_on(const Member* member) const;

  // Makes those that are not stored current on the host, and counts the bytes that this moves.
  std::list<HostAccess> hold_on_host(Lodging lodging, Traffic& traffic) const;

 private:
  std::vector<Operand> operands_;
};

}  // namespace cyoffload::launch
