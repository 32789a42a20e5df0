// The record of where launches ran, and who is collecting it.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <thread>
#include <vector>

#include "device/timed.hpp"

namespace cyoffload::schedule {

struct Record {
  std::string file, function;
  int line = 0;
  std::string device;  // "cpu", "cuda:0" and so on, or "stock" for the original loop.
  std::string reason;
  int64_t iterations = 0;  // 0 for a loop that the build left to Cython.
  int thread_cap = 0;      // From `num_threads=` or OpenMP, if it held threads back; else 0.
  double seconds = 0, predicted_seconds = 0;
  int64_t bytes_to_device = 0, bytes_to_host = 0;
  double start = 0;  // From `monotonic_seconds`; 0 if the launch has only just ended.
};

// One line, for the log.
std::string to_text(const Record& record);

// The open traces. The caller locks.
class Traces : device::SpanCollector {
 public:
  using Id = int64_t;

  ~Traces() override;

  // A trace sees the launches of the thread that opened it. With `other_threads`, it also sees
  // those of every thread that has no trace of its own.
  Id open(bool other_threads);
  void close(Id id);

  void add(const Record& record);

  // What the trace has seen since the last call.
  std::vector<Record> take(Id id);
  std::vector<device::Span> take_spans(Id id);

 private:
  struct Trace {
    std::thread::id thread;
    bool other_threads;
    std::vector<Record> records;
    std::vector<device::Span> spans;
  };

  void collect(const device::Span& span, std::thread::id caller) noexcept override;
  void stop_collecting();
  template <class Action>
  void for_each_that_sees(std::thread::id thread, const Action& action);

  std::map<Id, Trace> open_;
  Id last_id_ = 0;
};

}  // namespace cyoffload::schedule
