// What the trace, a strict pin and the scheduler are told about one launch.
#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "launch/execution.hpp"
#include "launch/runtime.hpp"

namespace cyoffload::launch {

inline constexpr std::string_view kCpu = "cpu", kStock = "stock";

class Report {
 public:
  Report(Runtime& runtime, const cyoffload_region& module, cyoffload_call& call);
  ~Report();

  bool recording() const { return recording_; }

  // Teaches the time from now to the end of the launch, original loop included.
  void time_as(const schedule::Estimator& estimator, const schedule::Estimate& estimate);

  // Holds on to it until the launch ends, original loop included.
  void keep(std::shared_ptr<void> held);

  // One of these ends the report. The first two return how the original loop is to run, and leave
  // the rest to `finish`.
  int32_t too_short();
  int32_t original_loop(int32_t how, std::string_view device, std::string_view reason);
  void ran(std::string_view device, const Traffic& traffic, bool failed);

  // The module is about to run the original loop, and then has.
  static void hand_over(const cyoffload_call& call);
  static void finish(Runtime& runtime, cyoffload_call& call);

  bool pinned = false;  // To a device, or to the CPU.
  int64_t iterations = 0;
  double predicted_seconds = 0;
  std::string trouble;  // Why a device did not run it all.
  std::string note;     // What else the trace should say.
  std::string advice;   // What it should say if there is nothing else.
  Traffic besides;      // What Arrays moved for it.

  schedule::Record describe(std::string_view device, std::string_view reason) const;

 private:
  struct Ticket;
  Ticket& ticket();

  Runtime& runtime_;
  const cyoffload_region& module_;
  cyoffload_call& call_;
  const bool recording_;
  const Clock::time_point start_;
  std::unique_ptr<Ticket> ticket_;
};

}  // namespace cyoffload::launch
