#pragma once

#include "device/cuda/driver.hpp"
#include "device/probe.hpp"
#include "device/process.hpp"

namespace cyoffload::device::cuda {

// The card's primary context, which other libraries share. It is kept until the process ends.
// Every call leaves the thread's current context as it was.
class Session {
 public:
  explicit Session(const Card& card);

  // For calls in another library's context.
  Session within(Context context) const;

  Context context() const { return context_; }

  const Driver& driver() const { return *driver_; }
  int attribute(int which) const { return driver_->attribute(device_, which); }

  template <class Member, class... Arguments>
  Result attempt(Member function, Arguments... arguments) const {
    require_drivers();
    return in_context(function, arguments...);
  }

  template <class Member, class... Arguments>
  void call(const char* action, Member function, Arguments... arguments) const {
    driver_->check(attempt(function, arguments...), action);
  }

  template <class Member, class... Handle>
  void release(Member function, Handle... handle) const {
    if (drivers_usable()) in_context(function, handle...);
  }

 private:
  template <class Member, class... Arguments>
  Result in_context(Member function, Arguments... arguments) const {
    const Driver& driver = *driver_;
    if (const Result result = driver.push_context(context_)) return result;
    const Result result = (driver.*function)(arguments...);
    Context popped;
    driver.pop_context(&popped);
    return result;
  }

  std::shared_ptr<const Driver> driver_;
  int device_ = 0;
  Context context_ = nullptr;
};

template <class Handle, auto kRelease>
struct Owned {
  explicit Owned(const Session& session) : session(session) {}
  Owned(const Owned&) = delete;
  ~Owned() {
    if (handle) session.release(kRelease, handle);
  }

  const Session& session;
  Handle handle{};
};

}  // namespace cyoffload::device::cuda
