// The pins, traces and log that are in force. Any thread may call any function.
#pragma once

#include <atomic>
#include <optional>
#include <string>
#include <vector>

#include "schedule/pin.hpp"
#include "schedule/trace.hpp"

namespace cyoffload::schedule {

class Watch {
 public:
  // `see_all`: even the tiniest launch must enter the runtime, for good.
  Watch(Pin default_pin, bool log, bool see_all);

  // Not 0 while every launch must enter the runtime.
  const volatile int32_t* flag() const { return &watchers_; }

  bool switched_off() const { return default_pin_.kind == Pin::Kind::Off; }

  // The pin for a launch on this thread, given its file header's.
  Pin pin_for(const std::optional<Pin>& header) const;

  // Pins nest, and hold for the calling thread. Leaving a strict one returns a line for each
  // distinct way in which a launch missed its device.
  void enter_pin(Pin pin, bool strict);
  std::vector<std::string> leave_pin();
  void report_miss(const Record& record);

  // Replaces the thread's innermost pin, and returns it. Outside any, the new one holds until the
  // default is put back.
  Pin exchange_pin(Pin pin);

  Traces::Id open_trace(bool other_threads);
  std::vector<Record> read_trace(Traces::Id id);
  std::vector<device::Span> read_spans(Traces::Id id);
  std::vector<Record> close_trace(Traces::Id id);

  bool recording() const { return recorders_.load(std::memory_order_relaxed) > 0; }
  void record(const Record& record);

 private:
  void add_watchers(int count) { std::atomic_ref(watchers_) += count; }

  const Pin default_pin_;
  const bool log_;
  int32_t watchers_;  // Not an atomic type, as modules read it from C.
  std::atomic<int> recorders_;
  Traces traces_;
};

}  // namespace cyoffload::schedule
