#include "launch/report.hpp"

#include <optional>
#include <utility>
#include <vector>

namespace cyoffload::launch {

// What is left to do when the launch ends.
struct Report::Ticket {
  struct Lesson {
    Clock::time_point start;
    std::function<void(double)> learn;
  };

  void redeem(schedule::Watch& watch) {
    for (const auto& [since, learn] : lessons) learn(seconds_since(since));
    if (!record) return;
    record->seconds = seconds_since(start);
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

void Report::time(std::function<void(double)> learn) {
  Ticket::Lesson& lesson = ticket().lessons.emplace_back(Ticket::Lesson{.learn = std::move(learn)});
  lesson.start = Clock::now();
}

void Report::time_as(const schedule::Estimator& estimator, const schedule::Estimate& estimate) {
  time([=](double seconds) { estimator.learn(estimate, estimator.demand().trips, seconds); });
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
  ticket_->redeem(runtime_.watch);
}

void Report::finish(Runtime& runtime, cyoffload_call& call) {
  const std::unique_ptr<Ticket> ticket(reinterpret_cast<Ticket*>(std::exchange(call.ticket, 0)));
  if (ticket) ticket->redeem(runtime.watch);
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
