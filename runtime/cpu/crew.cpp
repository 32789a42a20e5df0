#include "cpu/crew.hpp"

#include <sys/resource.h>
#include <time.h>

#include <algorithm>
#include <system_error>

#include "cpu/coarse_clock.hpp"
#include "cpu/processors.hpp"
#include "cpu/signals.hpp"
#include "cpu/spin.hpp"

namespace cyoffload::cpu {
namespace {

using namespace std::chrono_literals;

constexpr int64_t kSurveyNanoseconds = 1'000'000'000;
constexpr auto kTimeToLook = 15ms;

// Tells a worker when other threads want its core, so that it only adds to the queue for it.
class Contention {
 public:
  void slept(Clock::duration time) { start_ += time; }

  // How long to keep out of the way: longer each time in a row, and mostly not at all.
  Clock::duration rest() {
    const auto awake = Clock::now() - start_;
    if (awake < kWindow) return {};
    const Usage usage = Usage::now();
    const bool contended =
        usage.preemptions > usage_.preemptions && 3 * (usage.time - usage_.time) < 2 * awake;
    rest_ = contended ? std::clamp<Clock::duration>(2 * rest_, kWindow, kLongestRest) : 0ms;
    usage_ = usage;
    start_ = Clock::now() + rest_;
    return rest_;
  }

 private:
  static constexpr auto kWindow = 10ms, kLongestRest = 320ms;

  struct Usage {
    std::chrono::nanoseconds time;
    long preemptions;

    static Usage now() {
      timespec time;
      rusage usage;
      clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
      getrusage(RUSAGE_THREAD, &usage);
      return {1s * time.tv_sec + 1ns * time.tv_nsec, usage.ru_nivcsw};
    }
  };

  Clock::time_point start_ = Clock::now();
  Usage usage_ = Usage::now();
  Clock::duration rest_{};
};

void bind_thread(std::thread& thread, const cpu_set_t& processors) {
  pthread_setaffinity_np(thread.native_handle(), sizeof processors, &processors);
}

}  // namespace

Crew::Crew() : default_limit_(threads_from_environment().value_or(CPU_SETSIZE)) { capacity(); }

Crew::~Crew() {
  stopping_ = true;
  ++news_;
  for (int index = 0; index < hired_; ++index) {
    workers_[index].asleep = 0;
    workers_[index].asleep.notify_one();
    workers_[index].thread.join();
  }
}

// Worker processes often set their affinity after they have started, so look again now and then.
int Crew::capacity() {
  const int64_t now = coarse_nanoseconds();
  if (now < next_survey_.load(std::memory_order_relaxed)) return capacity_;
  const BlockedSignals blocked(BlockedSignals::Interrupts);
  const std::lock_guard lock(mutex_);
  const cpu_set_t processors = allowed_processors();
  if (!CPU_EQUAL(&processors, &processors_)) {
    processors_ = processors;
    for (int index = 0; index < hired_; ++index) bind_thread(workers_[index].thread, processors_);
  }
  capacity_ = std::clamp(CPU_COUNT(&processors), 1, quota().value_or(CPU_SETSIZE));
  next_survey_ = now + kSurveyNanoseconds;
  return capacity_;
}

void Crew::hire(int workers) {
  if (hired_ >= workers) return;
  const BlockedSignals blocked(BlockedSignals::All);
  const std::lock_guard lock(mutex_);
  try {
    for (int index = hired_; index < workers; hired_ = ++index) {
      workers_[index].thread = std::thread(&Crew::serve, this, index);
      bind_thread(workers_[index].thread, processors_);
    }
  } catch (const std::system_error&) {
    // The system allows no more threads; those that exist do the work.
  }
}

void Crew::run(Job& job, int seats, int limit) {
  ++busy_;
  const auto offer =
      std::ranges::find_if(offers_, [](Offer& o) { return !o.taken.exchange(true); });
  if (offer == offers_.end()) {
    job.work(0);
  } else {
    const int first_worker = seats_offered_.fetch_add(seats - 1);
    hire(std::min(first_worker + seats, limit) - 1);
    offer->job = &job;
    offer->seats = seats;
    offer->limit = limit;
    offer->workers = std::max(hired_.load(), 1);
    offer->first_worker = first_worker % offer->workers;
    offer->door = kOpen;
    ++news_;
    wake_for(*offer);
    job.work(0);
    close(*offer);
    seats_offered_ -= seats - 1;
    offer->taken = false;
  }
  // Workers that stayed away for lack of room may now help another caller.
  if (--busy_ > 0) ++news_;
}

void Crew::run(Job& job, int seats, int limit, Team team) {
  int busy = busy_, threads;
  do {
    threads = std::clamp(limit - busy, 1, seats);
  } while (!busy_.compare_exchange_weak(busy, busy + threads));
  const auto work = [](void* job, int32_t seat) { static_cast<Job*>(job)->work(seat); };
  threads == 1 ? job.work(0) : team(threads, work, &job);
  busy_ -= threads;
}

// Each worker that arrives helps to wake the rest, since one wake-up costs microseconds.
void Crew::wake_for(const Offer& offer) {
  for (int seat = 1; seat < offer.seats && !crowded(offer.limit - 1); ++seat) {
    auto& asleep = workers_[(offer.first_worker + seat - 1) % offer.workers].asleep;
    if (asleep && asleep.exchange(0)) asleep.notify_one();
  }
}

void Crew::close(Offer& offer) {
  offer.door -= kOpen;
  if (spin_until([&] { return offer.door == 0; })) return;
  for (int inside = offer.door; inside != 0; inside = offer.door) offer.door.wait(inside);
}

bool Crew::try_offer(Offer& offer, int worker) {
  int door = offer.door;
  do {
    if (!(door & kOpen)) return false;
  } while (!offer.door.compare_exchange_weak(door, door + 2));
  const int seat = (worker - offer.first_worker + offer.workers) % offer.workers + 1;
  bool seated = worker < offer.workers && seat < offer.seats;
  if (seated) {
    seated = ++busy_ <= offer.limit;
    if (seated) {
      wake_for(offer);
      offer.job->work(seat);
    }
    --busy_;
  }
  if (offer.door.fetch_sub(2) == 2) offer.door.notify_one();
  return seated;
}

void Crew::sleep(int worker, uint32_t seen) {
  auto& asleep = workers_[worker].asleep;
  asleep = 1;
  if (news_ == seen) asleep.wait(1);
  asleep = 0;
}

// If each worker went on testing for a free core, together they would still take much of one. So
// while one finds none, and until it has looked again, the last of them do not look at all.
void Crew::dismiss_one(Clock::duration rest) {
  const auto now = Clock::now();
  if (now > dismissed_until_.load()) admitted_ = hired_.load();
  if (admitted_ > 1) --admitted_;
  dismissed_until_ = std::max(dismissed_until_.load(), now + 2 * rest + kTimeToLook);
}

// Returns for how long.
Clock::duration Crew::keep_out(int worker) {
  Clock::duration total{};
  while (worker > 0 && worker >= admitted_ && !stopping_) {
    const auto left = dismissed_until_.load() - Clock::now();
    if (left.count() <= 0) break;
    std::this_thread::sleep_for(left);
    total += left;
  }
  return total;
}

void Crew::serve(int worker) {
  pthread_setname_np(pthread_self(), "cyoffload");
  Contention contention;
  for (uint32_t seen = news_; !stopping_; seen = news_) {
    bool worked = false;
    for (Offer& offer : offers_) worked |= try_offer(offer, worker);
    if (const auto rest = contention.rest(); rest.count() > 0) {
      dismiss_one(rest);
      std::this_thread::sleep_for(rest);
      contention.slept(keep_out(worker));
    } else if (const auto away = keep_out(worker); away.count() > 0) {
      contention.slept(away);
    } else if (!worked || !spin_until([&] { return news_ != seen; })) {
      const auto start = Clock::now();
      sleep(worker, seen);
      contention.slept(Clock::now() - start);
    }
  }
}

}  // namespace cyoffload::cpu
