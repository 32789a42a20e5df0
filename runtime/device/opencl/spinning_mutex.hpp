#pragma once

#include <mutex>

#include "cpu/spin.hpp"

namespace cyoffload::device::opencl {

// For locks that are held for less time than it takes to wake a sleeping thread.
class SpinningMutex {
 public:
  void lock() {
    if (!cpu::spin_until([this] { return mutex_.try_lock(); })) mutex_.lock();
  }
  void unlock() { mutex_.unlock(); }

 private:
  std::mutex mutex_;
};

}  // namespace cyoffload::device::opencl
