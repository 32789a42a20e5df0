#pragma once

#include <pthread.h>
#include <signal.h>

#include <initializer_list>

namespace cyoffload::cpu {

// Keeps signals from the calling thread, and from those that it starts, for its lifetime.
class BlockedSignals {
 public:
  enum Which { Interrupts, All };

  explicit BlockedSignals(Which which) {
    sigset_t blocked;
    sigemptyset(&blocked);
    for (const int signal : kInterrupts) sigaddset(&blocked, signal);
    if (which == All) {
      sigfillset(&blocked);
      // Blocking a fault only hides it from the handler that would report it.
      for (const int fault : {SIGSEGV, SIGBUS, SIGFPE, SIGILL}) sigdelset(&blocked, fault);
    }
    pthread_sigmask(SIG_BLOCK, &blocked, &previous_);
  }
  BlockedSignals(const BlockedSignals&) = delete;
  BlockedSignals& operator=(const BlockedSignals&) = delete;
  ~BlockedSignals() { pthread_sigmask(SIG_SETMASK, &previous_, nullptr); }

  // Whether an interrupt will arrive when this is destroyed.
  bool interrupted() const {
    sigset_t pending;
    sigpending(&pending);
    for (const int signal : kInterrupts) {
      if (sigismember(&pending, signal) && !sigismember(&previous_, signal)) return true;
    }
    return false;
  }

 private:
  static constexpr int kInterrupts[] = {SIGINT, SIGALRM};
  sigset_t previous_;
};

}  // namespace cyoffload::cpu
