// Marks stretches of time for the timeline of a trace. With no trace open, a mark costs one load.
#pragma once

#include <atomic>
#include <chrono>
#include <thread>

namespace cyoffload::device {

// To prepare is to start a driver or compile a kernel.
enum class Activity { Prepare, Upload, Kernel, Download, Cpu };

struct Span {
  Activity activity;
  double start = 0, end = 0;  // From `monotonic_seconds`.
};

// The clock of Python's `time.monotonic`.
inline double monotonic_seconds(
    std::chrono::steady_clock::time_point time = std::chrono::steady_clock::now()) {
  return std::chrono::duration<double>(time.time_since_epoch()).count();
}

class SpanCollector {
 public:
  // Set only while a trace is open. It is global so that any layer can mark time unasked.
  static inline std::atomic<SpanCollector*> current{nullptr};

  virtual ~SpanCollector() = default;
  virtual void collect(const Span& span, std::thread::id caller) noexcept = 0;
};

// Its own lifetime is the span. Do not end one while holding `lock_books`.
class Timed {
 public:
  // A team's worker names the thread that it works for, whose traces then see the span.
  explicit Timed(Activity activity, std::thread::id caller = std::this_thread::get_id())
      : span_{activity}, caller_(caller) {
    if (SpanCollector::current.load(std::memory_order_relaxed)) span_.start = monotonic_seconds();
  }
  Timed(const Timed&) = delete;
  Timed& operator=(const Timed&) = delete;

  ~Timed() {
    SpanCollector* const collector = span_.start > 0 ? SpanCollector::current.load() : nullptr;
    if (!collector) return;
    span_.end = monotonic_seconds();
    collector->collect(span_, caller_);
  }

 private:
  Span span_;
  std::thread::id caller_;
};

}  // namespace cyoffload::device
