#include "launch/report.hpp"

#include <optional>
#include <utility>
#include <vector>

#include "cpu/signals.hpp"
#include "schedule/ways.hpp"

namespace cyoffload::launch {

// What is left to do when the launch ends.
struct Report::Ticket {
  struct Lesson {
    schedule::Estimator estimator;
    schedule::Estimate estimate;
    Clock::time_point start;
  };

  void redeem(schedule::Watch& watch, Clock::time_point end) {
    const auto seconds = [&](auto since) {
      return std::chrono::duration<double>(end - since).count();
    };
    for (const auto& [estimator, estimate, since] : lessons) {
      estimator.learn(estimate, estimator.demand().trips, seconds(since));
    }
    if (!record) return;
    record->seconds = seconds(start);
    watch.record(*record);
  }

  Clock::time_point start;
  std::optional<schedule::Record> record;
  std::vector<Lesson> lessons;
  std::shared_ptr<void> held;
};

Report::Report(Runtime& runtime, const cyoffload_region& module, cyoffload_call& call)
    : runtime_(runtime),
      module_(module),
      call_(call),
      recording_(runtime.watch.recording()),
      start_(recording_ ? Clock::now() : Clock::time_point()) {}

Report::~Report() = default;

void Report::time_as(const schedule::Estimator& estimator, const schedule::Estimate& estimate) {
  ticket().lessons.push_back({estimator, estimate});
  ticket_->lessons.back().start = Clock::now();
}

int32_t Report::too_short() {
  return original_loop(CYOFFLOAD_SERIAL, kCpu,
                       "so short that the original loop ran, on one thread.");
}

void Report::keep(std::shared_ptr<void> held) { ticket().held = std::move(held); }

int32_t Report::original_loop(int32_t how, std::string_view device, std::string_view reason) {
  if (pinned) runtime_.watch.report_miss(describe(device, reason));
  if (recording_) ticket().record = describe(device, reason);
  call_.ticket = reinterpret_cast<intptr_t>(ticket_.release());
  return how;
}

void Report::ran(std::string_view device, const Traffic& traffic, bool failed) {
  // The loop's own error is raised as it would be anywhere, and the caller may well expect it.
  if (pinned && !trouble.empty() && !failed) runtime_.watch.report_miss(describe(device, trouble));
  if (recording_) {
    ticket().record = describe(device, !trouble.empty() ? trouble : note.empty() ? advice : note);
    ticket_->record->bytes_to_device += traffic.to_device;
    ticket_->record->bytes_to_host += traffic.to_host;
  }
  if (!ticket_) return;
  if (failed) ticket_->lessons.clear();
  ticket_->redeem(runtime_.watch, Clock::now());
}

// The original loop is not charged with the way out of the runtime, which a routine spares it.
void Report::hand_over(const cyoffload_call& call) {
  if (!call.ticket) return;
  for (Ticket::Lesson& lesson : reinterpret_cast<Ticket*>(call.ticket)->lessons) {
    if (schedule::is_original(lesson.estimate.place)) lesson.start = Clock::now();
  }
}

void Report::finish(Runtime& runtime, cyoffload_call& call) {
  if (!call.ticket) return;
  const Clock::time_point end = Clock::now();
  const cpu::BlockedSignals blocked(cpu::BlockedSignals::Interrupts);
  const std::unique_ptr<Ticket> ticket(reinterpret_cast<Ticket*>(std::exchange(call.ticket, 0)));
  ticket->redeem(runtime.watch, end);
}

Report::Ticket& Report::ticket() {
  if (!ticket_) ticket_ = std::make_unique<Ticket>(Ticket{start_});
  return *ticket_;
}

schedule::Record Report::describe(std::string_view device, std::string_view reason) const {
  return {.file = module_.file,
          .function = module_.function,
          .line = module_.line,
          .device = std::string(device),
          .reason = std::string(reason),
          .iterations = iterations,
          .thread_cap = call_.threads < runtime_.pool.limit() ? call_.threads : 0,
          .predicted_seconds = predicted_seconds,
          .bytes_to_device = besides.to_device,
          .bytes_to_host = besides.to_host,
          .start = device::monotonic_seconds(start_)};
}

}  // namespace cyoffload::launch
