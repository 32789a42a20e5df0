// The handlers of SIGINT and SIGALRM may leave by `siglongjmp`, as those of Sage's `sig_on` do.
// These *interrupts* must not arrive while a lock is held, malloc's included.
#pragma once

#include <pthread.h>
#include <signal.h>

#include <initializer_list>
#include <utility>

namespace cyoffload::cpu {

inline constexpr int kInterrupts[] = {SIGINT, SIGALRM};

// While the main thread blocks a signal, any other that does not may get it, such as a BLAS's, and
// a jump from there crashes. So this puts before each handler that may jump one that passes the
// signal back. It does nothing on other threads.
void keep_interrupts_for_main_thread();

// Keeps signals from the calling thread, and from those that it starts, for its lifetime.
class BlockedSignals {
 public:
  enum Which {
    Interrupts,
    All,
    // Around a whole launch. A block of Interrupts directly inside it costs no system call, and
    // lets an interrupt in as it ends, if it has seen one.
    BetweenSteps
  };

  explicit BlockedSignals(Which which) : launch_(std::exchange(innermost_launch_, nullptr)) {
    borrowed_ = launch_ && which != All;
    if (borrowed_) {
      previous_ = launch_->previous_;
    } else {
      const sigset_t blocked = signals(which);
      keep_interrupts_for_main_thread();
      pthread_sigmask(SIG_BLOCK, &blocked, &previous_);
    }
    if (which == BetweenSteps) innermost_launch_ = this;
  }
  BlockedSignals(const BlockedSignals&) = delete;
  BlockedSignals& operator=(const BlockedSignals&) = delete;

  ~BlockedSignals() {
    innermost_launch_ = launch_;
    if (!borrowed_) {
      pthread_sigmask(SIG_SETMASK, &previous_, nullptr);
    } else if (seen_) {
      const Lifted moment;
    }
  }

  // Whether an interrupt will arrive when this is destroyed.
  bool interrupted() const {
    sigset_t pending;
    sigpending(&pending);
    for (const int signal : kInterrupts) {
      seen_ |= sigismember(&pending, signal) && !sigismember(&previous_, signal);
    }
    return seen_;
  }

  // Lets interrupts in during a step of a launch that holds no lock.
  class Lifted {
   public:
    Lifted() : launch_(std::exchange(innermost_launch_, nullptr)) {
      if (launch_) pthread_sigmask(SIG_SETMASK, &launch_->previous_, &blocked_);
    }
    Lifted(const Lifted&) = delete;
    Lifted& operator=(const Lifted&) = delete;
    ~Lifted() {
      if (launch_) pthread_sigmask(SIG_SETMASK, &blocked_, nullptr);
      innermost_launch_ = launch_;
    }

   private:
    const BlockedSignals* launch_;
    sigset_t blocked_;
  };

 private:
  static sigset_t signals(Which which) {
    sigset_t set;
    sigemptyset(&set);
    for (const int signal : kInterrupts) sigaddset(&set, signal);
    if (which == All) {
      sigfillset(&set);
      // Blocking a fault only hides it from the handler that would report it.
      for (const int fault : {SIGSEGV, SIGBUS, SIGFPE, SIGILL}) sigdelset(&set, fault);
    }
    return set;
  }

  // Null whenever an interrupt can arrive, so that a jump leaves nothing dangling.
  static inline thread_local const BlockedSignals* innermost_launch_ = nullptr;

  const BlockedSignals* launch_;
  bool borrowed_;
  mutable bool seen_ = false;
  sigset_t previous_;
};

}  // namespace cyoffload::cpu
