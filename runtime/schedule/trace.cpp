#include "schedule/trace.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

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

Traces::Id Traces::open(bool other_threads) {
  open_.emplace(++last_id_, Trace{std::this_thread::get_id(), other_threads, {}});
  return last_id_;
}

void Traces::close(Id id) { open_.erase(id); }

void Traces::add(const Record& record) {
  const auto is_own = [self = std::this_thread::get_id()](const auto& entry) {
    return entry.second.thread == self;
  };
  const bool has_own = std::ranges::any_of(open_, is_own);
  for (auto& entry : open_) {
    if (has_own ? is_own(entry) : entry.second.other_threads)
      entry.second.records.push_back(record);
  }
}

std::vector<Record> Traces::take(Id id) { return std::exchange(open_.at(id).records, {}); }

}  // namespace cyoffload::schedule
