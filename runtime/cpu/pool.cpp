#include "cpu/pool.hpp"

#include <pthread.h>

#include <algorithm>
#include <exception>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "cpu/coarse_clock.hpp"
#include "cpu/crew.hpp"
#include "cpu/signals.hpp"

namespace cyoffload::cpu {
namespace {

// How many times `fork` has made this process from the one that loaded the runtime.
std::atomic<int> forks = 0;
[[maybe_unused]] const int fork_handler = pthread_atfork(nullptr, nullptr, [] { ++forks; });

// A seat's own indexes. Its thread takes from the front, and helpers from the back.
class alignas(64) Share {
 public:
  void assign(int64_t begin, int64_t end) {
    left_.store({static_cast<int32_t>(begin), static_cast<int32_t>(end)},
                std::memory_order_relaxed);
  }

  std::optional<int64_t> take(bool front) {
    for (Left left = left_; left.begin < left.end;) {
      const Left rest = front ? Left{left.begin + 1, left.end} : Left{left.begin, left.end - 1};
      if (left_.compare_exchange_weak(left, rest)) return front ? left.begin : rest.end;
    }
    return std::nullopt;
  }

  bool worked = false;

 private:
  struct alignas(8) Left {
    int32_t begin, end;
  };
  std::atomic<Left> left_;
};

class Loop final : public Job {
 public:
  Loop(int64_t count, int seats, const Pool::Task& task)
      : task_(task), shares_(seats), one_each_(count == seats) {
    for (int seat = 0; seat < seats; ++seat) {
      shares_[seat].assign(count * seat / seats, count * (seat + 1) / seats);
    }
  }

  // Returns whether the loop is over, rather than paused for an interrupt.
  bool run(Crew& crew, int limit, cyoffload_team team, int team_size) {
    const BlockedSignals blocked(BlockedSignals::Interrupts);
    crew_ = &crew;
    limit_ = limit;
    blocked_ = &blocked;
    next_look_ = coarse_nanoseconds() + kLookNanoseconds;
    paused_ = false;
    // A team's threads all come, so with a task each they need not look at each other's.
    helping_ = !team || !one_each_;
    team ? crew.run(*this, team_size, limit, team)
         : crew.run(*this, static_cast<int>(shares_.size()), limit);
    if (!std::exchange(helping_, true)) work(0);  // The team may have been smaller than asked.
    if (failed_) std::rethrow_exception(failure_);
    return !paused_;
  }

  int threads_used() const { return std::ranges::count(shares_, true, &Share::worked); }

  void work(int seat) noexcept override {
    if (seat >= std::ssize(shares_)) return;
    try {
      for (size_t step = 0; step < (helping_ ? shares_.size() : 1); ++step) {
        Share& share = shares_[(seat + step) % shares_.size()];
        while (const auto index = should_leave(seat) ? std::nullopt : share.take(step == 0)) {
          shares_[seat].worked = true;
          task_(*index, seat);
        }
      }
    } catch (...) {
      if (!failed_.exchange(true)) failure_ = std::current_exception();
      paused_ = true;
    }
  }

 private:
  static constexpr int64_t kLookNanoseconds = 4'000'000;

  bool should_leave(int seat) {
    if (seat != 0) return paused_ || (helping_ && crew_->crowded(limit_));
    if (const int64_t now = coarse_nanoseconds(); now > next_look_) {
      next_look_ = now + kLookNanoseconds;
      if (blocked_->interrupted()) paused_ = true;
    }
    return paused_;
  }

  const Pool::Task& task_;
  std::vector<Share> shares_;
  const bool one_each_;
  bool helping_ = true;
  Crew* crew_ = nullptr;
  int limit_ = 1;
  const BlockedSignals* blocked_ = nullptr;
  int64_t next_look_ = 0;
  std::atomic<bool> paused_ = false, failed_ = false;
  std::exception_ptr failure_;
};

}  // namespace

struct Pool::Generation {
  const int born = forks;
  Crew crew;
};

// A parent's crew is abandoned in its child: its threads are gone, and its lock may be held.
Pool::~Pool() {
  if (const Generation* last = generation_; last && last->born == forks) delete last;
}

Crew& Pool::crew() {
  Generation* current = generation_;
  if (current && current->born == forks) return current->crew;
  auto fresh = std::make_unique<Generation>();
  return generation_.compare_exchange_strong(current, fresh.get()) ? fresh.release()->crew
                                                                   : current->crew;
}

int Pool::limit() {
  const int chosen = chosen_limit_;
  return std::min(crew().capacity(), chosen > 0 ? chosen : crew().default_limit());
}

void Pool::set_limit(int threads) { chosen_limit_ = threads; }

int Pool::for_each(int64_t count, int threads, const Task& task, cyoffload_team team,
                   int team_size) {
  const int most = threads > 1 && count > 1 ? limit() - making_room() : 1;
  const int seats = static_cast<int>(std::min<int64_t>({count, threads, most}));
  if (seats <= 1) {
    for (int64_t index = 0; index < count; ++index) task(index, 0);
    return 1;
  }
  Loop loop(count, seats, task);
  const int size = team_size > 0 ? std::max(team_size, seats) : most;
  while (!loop.run(crew(), most, forked() ? nullptr : team, size)) continue;
  return loop.threads_used();
}

bool Pool::making_room() {
  return room_wanted_ && !forked() && limit() >= 4 && limit() == crew().capacity();
}

bool Pool::forked() { return forks > 0; }

}  // namespace cyoffload::cpu
