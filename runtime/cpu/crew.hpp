// The worker threads of one process.
#pragma once

#include <sched.h>

#include <array>
#include <atomic>
#include <mutex>
#include <thread>

#include "cpu/spin.hpp"

namespace cyoffload::cpu {

// Work that any number of threads can join and leave. Seat 0, the caller's, must see it through.
class Job {
 public:
  virtual void work(int seat) noexcept = 0;

 protected:
  ~Job() = default;
};

class Crew {
 public:
  Crew();
  ~Crew();

  // How many threads affinity and the quota let run at once.
  int capacity();
  int default_limit() const { return default_limit_; }

  // Runs the job in seat 0, and offers the other seats to workers while fewer than `limit` threads
  // are busy. It waits only for the workers that came.
  void run(Job& job, int seats, int limit);

  // Runs the job on the calling thread and on as many of `team` as `limit` leaves room for.
  using Team = void (*)(int32_t, void (*)(void*, int32_t), void*);
  void run(Job& job, int seats, int limit, Team team);

  // Whether callers that came later have made too many threads busy.
  bool crowded(int limit) const { return busy_.load(std::memory_order_relaxed) > limit; }

 private:
  struct alignas(64) Worker {
    std::atomic<int> asleep = 0;
    std::thread thread;
  };

  struct alignas(64) Offer {
    // Twice the number of workers inside, plus kOpen while more may come in.
    std::atomic<int> door = 0;
    std::atomic<bool> taken = false;
    Job* job = nullptr;
    int seats = 0, limit = 0;
    int first_worker = 0;  // Gets seat 1. The same seats each time keep the workers' caches useful.
    int workers = 1;
  };
  static constexpr int kOpen = 1;

  void hire(int workers);
  void serve(int worker);
  bool try_offer(Offer& offer, int worker);
  void wake_for(const Offer& offer);
  void sleep(int worker, uint32_t seen);
  void close(Offer& offer);
  void dismiss_one(Clock::duration rest);
  Clock::duration keep_out(int worker);

  alignas(64) std::atomic<uint32_t> news_ = 0;  // Changes when there may be a seat to take.
  std::atomic<bool> stopping_ = false;
  alignas(64) std::atomic<int> busy_ = 0;
  alignas(64) std::atomic<int> seats_offered_ = 0;
  std::atomic<int> hired_ = 0;
  std::atomic<int> admitted_ = CPU_SETSIZE;  // Workers, until the time below.
  std::atomic<Clock::time_point> dismissed_until_{};
  std::atomic<int> capacity_ = 1;
  std::atomic<int64_t> next_survey_ = 0;  // On the coarse clock.
  std::array<Offer, 8> offers_;
  std::array<Worker, CPU_SETSIZE> workers_;
  std::mutex mutex_;  // Guards `processors_` and hiring.
  cpu_set_t processors_{};
  int default_limit_;
};

}  // namespace cyoffload::cpu
