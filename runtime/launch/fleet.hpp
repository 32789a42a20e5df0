// The devices of this process. Any thread may call any function.
#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <deque>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "device/registry.hpp"
#include "launch/on_device.hpp"
#include "schedule/gpus.hpp"
#include "schedule/pin.hpp"

namespace cyoffload::launch {

using Clock = std::chrono::steady_clock;

struct Member {
  Member(device::Device& device, int64_t memory_cap, TrialSettings trials = {});

  const device::Info& info() const { return runner.device().info(); }

  // Keeps unpinned launches away after a failure: for a while, or for good.
  void rest_after(Stop stop);
  bool resting() const { return Clock::now() < resting_until.load(); }

  // Whether a launch on so many bytes finds about enough pinned memory.
  bool has_slots_for(double bytes) const;
  void note_slots_for(double bytes) { slots_for = std::max(slots_for.load(), bytes); }

  DeviceRunner runner;
  const schedule::Gpu gpu;
  std::atomic<bool> warm = false;  // It has run a launch.
  std::atomic<double> slots_for = 0;
  std::atomic<Clock::time_point> resting_until{};
};

class Fleet {
 public:
  using Lister = std::function<const device::Listing&(device::Backend)>;

  // `might_have_gpu` must be quick. Neither function is called before it is needed.
  Fleet(Lister list, std::function<bool()> might_have_gpu, int64_t memory_cap,
        TrialSettings trials = {});

  // Null for a pin that needs no driver. Throws schedule::NoSuchDevice.
  Member* find(const schedule::Pin& pin);
  std::deque<Member>& members(device::Backend backend);

  // Processes that share a machine each take a seat, from 0 up. Seats are dealt out to the best
  // kind of device of each back end. Only a pin with a number then reaches the other devices.
  void take_seat(int seat) { seat_ = seat; }
  bool left_to_others(const Member& member);

  // The GPUs that an unpinned launch may use. CUDA's come first, and are known first.
  struct Candidates {
    std::vector<Member*> members;
    std::vector<schedule::Gpu> gpus;
  };
  const Candidates& list_candidates(device::Backend up_to);
  const Candidates* candidates_if_known();

 private:
  // Made at first need, with no lock for a forked child to find held. Racing threads each make one.
  template <class T>
  class Lazy {
   public:
    ~Lazy() { delete value_.load(); }
    T* if_made() const { return value_.load(); }
    T& get(const auto& fill) {
      T* value = value_.load();
      if (value) return *value;
      auto fresh = std::make_unique<T>();
      fill(*fresh);
      return value_.compare_exchange_strong(value, fresh.get()) ? *fresh.release() : *value;
    }

   private:
    std::atomic<T*> value_ = nullptr;
  };

  Member* at_seat(device::Backend backend);  // Null without a seat, or without a device.
  std::string why_missing(const schedule::Pin& pin, device::Backend backend);

  Lister list_;
  std::function<bool()> might_have_gpu_;
  int64_t memory_cap_;
  TrialSettings trials_;
  std::atomic<int> seat_ = -1;
  Lazy<std::deque<Member>> members_[2];
  Lazy<bool> any_gpu_;
  Lazy<Candidates> candidates_[2];  // Up to each back end.
};

}  // namespace cyoffload::launch
