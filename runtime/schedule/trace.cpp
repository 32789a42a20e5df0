#include "schedule/trace.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "schedule/lock.hpp"

namespace cyoffload::schedule {

std::string to_text(const Record& record) {
  std::string text = fmt::format("{}:{}: {} on {}: {:.3f} ms", record.file, record.line,
                                 record.function, record.device, 1e3 * record.seconds);
  if (record.predicted_seconds > 0) {
    text += fmt::format(" (predicted {:.3f})", 1e3 * record.predicted_seconds);
  }
  if (record.bytes_to_device + record.bytes_to_host > 0) {
    text += fmt::format(", {} bytes to the device, {} back", record.bytes_to_device,
                        record.bytes_to_host);
  }
  if (!record.reason.empty()) text += "; " + record.reason;
  std::ranges::replace(text, '\n', ' ');
  return text;
}

Traces::~Traces() { stop_collecting(); }

Traces::Id Traces::open(bool other_threads) {
  open_.emplace(++last_id_, Trace{std::this_thread::get_id(), other_threads, {}, {}});
  current = this;
  return last_id_;
}

void Traces::close(Id id) {
  open_.erase(id);
  if (open_.empty()) stop_collecting();
}

void Traces::stop_collecting() {
  SpanCollector* self = this;
  current.compare_exchange_strong(self, nullptr);
}

template <class Action>
void Traces::for_each_that_sees(std::thread::id thread, const Action& action) {
  const auto is_own = [thread](const auto& entry) { return entry.second.thread == thread; };
  const bool has_own = std::ranges::any_of(open_, is_own);
  for (auto& entry : open_) {
    if (has_own ? is_own(entry) : entry.second.other_threads) action(entry.second);
  }
}

void Traces::add(const Record& record) {
  for_each_that_sees(std::this_thread::get_id(), [&](Trace& trace) {
    Record& added = trace.records.emplace_back(record);
    if (added.start == 0) added.start = device::monotonic_seconds() - added.seconds;
  });
}

void Traces::collect(const device::Span& span, std::thread::id caller) noexcept try {
  const auto lock = lock_books();
  for_each_that_sees(caller, [&](Trace& trace) { trace.spans.push_back(span); });
} catch (const std::bad_alloc&) {
  // The work is done, and only its mark is lost.
}

std::vector<Record> Traces::take(Id id) { return std::exchange(open_.at(id).records, {}); }

std::vector<device::Span> Traces::take_spans(Id id) {
  return std::exchange(open_.at(id).spans, {});
}

}  // namespace cyoffload::schedule
