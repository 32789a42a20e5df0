#pragma once

#include <pthread.h>

#include <mutex>

namespace cyoffload::schedule {

// Guards the runtime's bookkeeping. `fork` waits for it, so a child finds everything consistent.
// Hold it only briefly, and never across a driver, a file or another lock.
[[nodiscard]] inline std::unique_lock<std::mutex> lock_books() {
  static constinit std::mutex mutex;
  // Unlike the guard of a static variable, pthread_once recovers from a fork in its middle.
  static constinit pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, [] {
    const auto unlock = [] { mutex.unlock(); };
    pthread_atfork([] { mutex.lock(); }, unlock, unlock);
  });
  return std::unique_lock(mutex);
}

}  // namespace cyoffload::schedule
