// The host's threads, for the modules' CPU code and for staging.
#pragma once

#include <atomic>
#include <cstdint>
#include <functional>

#include "cyoffload.h"

namespace cyoffload::cpu {

class Crew;

// Any number of threads may use one pool at once, also from inside a task, and after `fork`.
// Making one costs nothing: threads start at first need.
class Pool {
 public:
  Pool() = default;
  Pool(const Pool&) = delete;
  Pool& operator=(const Pool&) = delete;
  ~Pool();

  // The most threads that work at once, callers included: those that affinity and the CPU quota
  // allow, and no more than `set_limit` or else OMP_NUM_THREADS says.
  int limit();
  void set_limit(int threads);  // 0 goes back to OMP_NUM_THREADS.

  // `thread` is below the number of threads asked for. It is 0 on the caller, and no two tasks
  // that run at once share it.
  using Task = std::function<void(int64_t index, int thread)>;

  // Runs the task once for each index below `count`, which is below 2^31, on the caller and on up
  // to `threads - 1` others that are free, so tasks must not wait for one that has not begun. Each
  // thread works upwards through a run of indexes of its own, and then helps with the others'.
  // Returns how many threads took part. After an exception no more tasks begin, and it is rethrown.
  //
  // SIGINT and SIGALRM, whose handlers may leave by `siglongjmp`, reach the caller only while no
  // task is running.
  //
  // OpenMP ends the threads that a smaller team leaves out, and takes long to start them again. So
  // `team` is called with `team_size` threads, or else all that may work, however few have tasks.
  int for_each(int64_t count, int threads, const Task& task, cyoffload_team team = nullptr,
               int team_size = 0);

  // Whether this process was forked. libgomp then waits for threads that only the parent has.
  static bool forked();

  // While a thread that is none of the pool's works, a full team would wait a whole time slice for
  // whichever of its threads has to share a core. Teams of four or more then leave it one.
  void make_room(bool wanted) { room_wanted_ = wanted; }
  bool making_room();

 private:
  struct Generation;
  Crew& crew();

  std::atomic<Generation*> generation_ = nullptr;
  std::atomic<int> chosen_limit_ = 0;
  std::atomic<bool> room_wanted_ = false;
};

}  // namespace cyoffload::cpu
