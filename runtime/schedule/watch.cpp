#include "schedule/watch.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdio>
#include <utility>

#include "schedule/lock.hpp"

namespace cyoffload::schedule {
namespace {

// Reasons hold iteration numbers, so a long block could gather any number of them.
constexpr size_t kMostMisses = 50;

struct Scope {
  Pin pin;
  bool strict;
  std::vector<std::string> misses;
};

thread_local std::vector<Scope> scopes;
thread_local std::optional<Pin> outside_scopes;

}  // namespace

Watch::Watch(Pin default_pin, bool log, bool see_all)
    : default_pin_(default_pin),
      log_(log),
      watchers_(see_all || log || default_pin != Pin{}),
      recorders_(log) {}

Pin Watch::pin_for(const std::optional<Pin>& header) const {
  if (switched_off()) return default_pin_;
  if (!scopes.empty()) return scopes.back().pin;
  return outside_scopes.value_or(header.value_or(default_pin_));
}

void Watch::enter_pin(Pin pin, bool strict) {
  scopes.push_back({pin, strict, {}});
  add_watchers(1);
}

std::vector<std::string> Watch::leave_pin() {
  if (scopes.empty()) throw std::logic_error("a pin must end on the thread where it began");
  std::vector<std::string> misses = std::move(scopes.back().misses);
  scopes.pop_back();
  add_watchers(-1);
  return misses;
}

Pin Watch::exchange_pin(Pin pin) {
  if (!scopes.empty()) return std::exchange(scopes.back().pin, pin);
  const bool restores = outside_scopes && pin == default_pin_;
  const auto previous = std::exchange(outside_scopes, restores ? std::nullopt : std::optional(pin));
  add_watchers(outside_scopes.has_value() - previous.has_value());
  return previous.value_or(default_pin_);
}

void Watch::report_miss(const Record& record) {
  if (scopes.empty() || !scopes.back().strict) return;
  std::vector<std::string>& misses = scopes.back().misses;
  std::string miss = fmt::format("{}:{}: {}", record.file, record.line, record.reason);
  if (misses.size() < kMostMisses && std::ranges::count(misses, miss) == 0) {
    misses.push_back(std::move(miss));
  }
}

Traces::Id Watch::open_trace(bool other_threads) {
  const auto lock = lock_books();
  const Traces::Id id = traces_.open(other_threads);
  ++recorders_;
  add_watchers(1);
  return id;
}

std::vector<Record> Watch::read_trace(Traces::Id id) {
  const auto lock = lock_books();
  return traces_.take(id);
}

std::vector<device::Span> Watch::read_spans(Traces::Id id) {
  const auto lock = lock_books();
  return traces_.take_spans(id);
}

std::vector<Record> Watch::close_trace(Traces::Id id) {
  const auto lock = lock_books();
  std::vector<Record> records = traces_.take(id);
  traces_.close(id);
  --recorders_;
  add_watchers(-1);
  return records;
}

void Watch::record(const Record& record) {
  if (log_) std::fprintf(stderr, "cyoffload: %s\n", to_text(record).c_str());
  const auto lock = lock_books();
  traces_.add(record);
}

}  // namespace cyoffload::schedule
