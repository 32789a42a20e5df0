#pragma once

#include <atomic>
#include <memory>
#include <mutex>

#include "device/process.hpp"

namespace cyoffload::device {

// Something that loads a driver's library, made at first need. A failed start is tried again.
template <class T>
class Lazy {
 public:
  bool started() const { return started_; }

  template <class... Arguments>
  const T& get(const Arguments&... arguments) {
    require_drivers();
    if (!started_) {
      const DriverWork work;
      const std::lock_guard lock(mutex_);
      if (!value_) value_ = std::make_unique<T>(arguments...);
      started_ = true;
    }
    return *value_;
  }

 private:
  std::mutex mutex_;
  std::unique_ptr<T> value_;
  std::atomic<bool> started_{false};
};

}  // namespace cyoffload::device
