#include "device/process.hpp"

#include <pthread.h>
#include <unistd.h>

#include <cstdlib>

#include "device/device.hpp"

namespace cyoffload::device {
namespace {

// These describe the process, as the drivers' own state does, and not one runtime object.
std::atomic<bool> forked{false};
std::atomic<bool> exiting{false};
std::atomic<int> work_in_flight{0};
thread_local bool runs_exit_handlers = false;  // The user's, which may still want an Array's data.
thread_local int own_work = 0;                 // A compiler may itself call `exit`.

void watch_forks() {
  pthread_atfork(nullptr, nullptr, [] {
    forked = true;
    work_in_flight = own_work;
  });
}

void end_work() {
  --own_work;
  --work_in_flight;
  work_in_flight.notify_all();
}

[[noreturn]] void refuse() {
  if (forked) {
    throw Error(Fault::Lost,
                "this process was forked after a GPU driver had started.\n"
                "Start workers with the 'spawn' or 'forkserver' method.");
  }
  throw Error(Fault::Lost, "the process is exiting.");
}

void before_drivers_unload() {
  shut_down();
  runs_exit_handlers = false;
}

}  // namespace

bool drivers_usable() { return !forked && !exiting; }

void require_drivers() {
  if (forked || (exiting && !runs_exit_handlers)) refuse();
}

void shut_down() {
  exiting = runs_exit_handlers = true;
  for (int count; (count = work_in_flight) > own_work;) work_in_flight.wait(count);
}

bool shutting_down() { return exiting; }

DriverWork::DriverWork() {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, watch_forks);
  ++own_work;
  ++work_in_flight;
  if (!drivers_usable()) {
    end_work();
    refuse();
  }
}

DriverWork::~DriverWork() {
  // Exit handlers run newest first, so this one precedes any that the driver has just added.
  std::atexit(before_drivers_unload);
  end_work();
}

bool drivers_busy() { return work_in_flight > 0; }

void ForkSafeMutex::lock() {
  const int self = getpid();
  while (holder_.exchange(self) == self) holder_.wait(self);
}

void ForkSafeMutex::unlock() {
  holder_ = 0;
  holder_.notify_all();
}

std::string environment(const char* name) {
  const char* value = std::getenv(name);
  return value ? value : "";
}

}  // namespace cyoffload::device
