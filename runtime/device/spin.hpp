// Waking a sleeping thread takes longer than most waits between the threads that feed a device.
#pragma once

#include <chrono>
#include <mutex>
#include <thread>

namespace cyoffload::device {

// Gives up, and returns false, after a millisecond.
template <class Condition>
bool spin_until(const Condition& condition) {
  if (condition()) return true;
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::milliseconds(1);
  while (std::chrono::steady_clock::now() < deadline) {
    std::this_thread::yield();
    if (condition()) return true;
  }
  return false;
}

class SpinningMutex {
 public:
  void lock() {
    if (!spin_until([this] { return mutex_.try_lock(); })) mutex_.lock();
  }
  void unlock() { mutex_.unlock(); }

 private:
  std::mutex mutex_;
};

}  // namespace cyoffload::device
