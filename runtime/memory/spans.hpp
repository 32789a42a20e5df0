// Sets of bytes, kept as runs.
#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <vector>

namespace cyoffload::memory {

// Bytes `begin` to `end - 1`.
struct Span {
  int64_t begin = 0, end = 0;

  bool empty() const { return end <= begin; }
  int64_t bytes() const { return empty() ? 0 : end - begin; }
  Span within(Span other) const { return {std::max(begin, other.begin), std::min(end, other.end)}; }
  bool overlaps(Span other) const { return !within(other).empty(); }
  bool operator==(const Span&) const = default;
};

// Of spans that are in order.
inline Span hull(const std::vector<Span>& spans) {
  return spans.empty() ? Span{} : Span{spans.front().begin, spans.back().end};
}

class Spans {
 public:
  void add(Span span);
  void remove(Span span);

  // Its parts inside `span`, in order.
  std::vector<Span> within(Span span) const;
  int64_t bytes_within(Span span) const;

 private:
  std::map<int64_t, int64_t> runs_;  // From each end to its beginning. No two touch.
};

}  // namespace cyoffload::memory
