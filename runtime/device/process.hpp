// Drivers belong to a process: they do not survive `fork`, and they take themselves apart at exit.
#pragma once

#include <atomic>
#include <string>

#include "cpu/processors.hpp"
#include "cpu/signals.hpp"
#include "device/timed.hpp"

namespace cyoffload::device {

// False in a child forked after a driver was started, and after `shut_down`.
bool drivers_usable();

// Throws an Error that says which of those it is.
void require_drivers();

// Waits for the driver starts and builds in flight, and refuses all later calls. It runs at exit,
// but a compiler may register its own exit handlers later, so call it earlier where possible.
void shut_down();
bool shutting_down();

// Held while a driver starts or builds. Threads that the driver makes meanwhile block signals,
// and do not inherit the one core that OMP_PROC_BIND may have given this one.
class DriverWork {
 public:
  DriverWork();
  ~DriverWork();
  DriverWork(const DriverWork&) = delete;
  DriverWork& operator=(const DriverWork&) = delete;

 private:
  cpu::BlockedSignals signals_{cpu::BlockedSignals::All};
  cpu::Unbound unbound_;
  Timed timed_{Activity::Prepare};
};

// Whether any thread holds a DriverWork.
bool drivers_busy();

// A forked child finds it unlocked, so what it guards must be valid at every moment.
class ForkSafeMutex {
 public:
  void lock();
  void unlock();

 private:
  std::atomic<int> holder_{0};  // A process id.
};

// Empty if the variable is not set.
std::string environment(const char* name);

}  // namespace cyoffload::device
