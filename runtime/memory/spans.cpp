#include "memory/spans.hpp"

namespace cyoffload::memory {

void Spans::add(Span span) {
  if (span.empty()) return;
  auto run = runs_.lower_bound(span.begin);
  while (run != runs_.end() && run->second <= span.end) {
    if (run->first >= span.end) {
      run->second = std::min(run->second, span.begin);
      return;
    }
    span.begin = std::min(run->second, span.begin);
    run = runs_.erase(run);
  }
  runs_.emplace_hint(run, span.end, span.begin);
}

void Spans::remove(Span span) {
  if (span.empty()) return;
  auto run = runs_.upper_bound(span.begin);
  while (run != runs_.end() && run->second < span.end) {
    if (run->second < span.begin) runs_.emplace_hint(run, span.begin, run->second);
    if (run->first > span.end) {
      run->second = span.end;
      return;
    }
    run = runs_.erase(run);
  }
}

std::vector<Span> Spans::within(Span span) const {
  std::vector<Span> parts;
  if (span.empty()) return parts;
  for (auto run = runs_.upper_bound(span.begin); run != runs_.end() && run->second < span.end;
       ++run) {
    parts.push_back(span.within({run->second, run->first}));
  }
  return parts;
}

int64_t Spans::bytes_within(Span span) const {
  int64_t bytes = 0;
  for (auto run = runs_.upper_bound(span.begin); run != runs_.end() && run->second < span.end;
       ++run) {
    bytes += span.within({run->second, run->first}).bytes();
  }
  return bytes;
}

}  // namespace cyoffload::memory
