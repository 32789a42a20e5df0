// The queues, pinned slots and buffers that launches on one device reuse.
#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <span>
#include <vector>

#include "device/device.hpp"
#include "memory/stream.hpp"
#include "memory/team.hpp"

namespace cyoffload::memory {

inline constexpr int64_t kSlotBytes = 4 << 20;

// What one stream of work needs. The queue and the slot are made at first need, because pinning
// memory takes half a millisecond for each MiB.
class Lane {
 public:
  explicit Lane(device::Device& device) : device_(device) {}

  device::Queue& queue();
  // At least that many pinned bytes, up to kSlotBytes. Asking for more than before loses the
  // contents, so the queue must be idle.
  char* slot(int64_t bytes);
  const device::Buffer& buffer() const { return *buffer_; }  // From Workspace::reserve.
  void drain();  // Waits for whatever a failure left running.

 private:
  friend class Workspace;

  device::Device& device_;
  std::unique_ptr<device::Queue> queue_;
  std::unique_ptr<device::Pinned> slot_;
  std::unique_ptr<device::Buffer> buffer_;
  int64_t slot_bytes_ = 0, buffer_bytes_ = 0;
};

// Device memory that outlasts a launch.
struct Loan {
  std::unique_ptr<device::Buffer> buffer;
  int64_t bytes = 0;
};

// One launch at a time may use it, and each of its threads only lanes of its own.
class Workspace {
 public:
  // Seat s of a team copies through lanes 2s and 2s + 1. No team touches the last three.
  static constexpr int kTeamLanes = 2 * kMaxThreads;
  static constexpr int kLanes = kTeamLanes + 3;
  static_assert(kLanes * kSlotBytes <= 256 << 20);

  // Its buffers never total more than `cap` bytes.
  Workspace(device::Device& device, int64_t cap);

  int64_t room() const { return cap_ - lent_; }  // For the lanes.
  Lane& lane(int number) { return lanes_[number]; }
  Stream& stream() { return stream_; }

  // Gives each lane a buffer of at least its number of bytes, which together fit the room.
  void reserve(std::span<const int64_t, kLanes> bytes);

  // A loan counts against the cap until it is taken back, and is then kept for the next of about
  // its size. That may be before the stream is done with it, so other queues must wait for that.
  Loan lend(int64_t bytes);
  void take_back(Loan loan);
  void discard(Loan loan) { lent_ -= loan.bytes; }

  void drain();
  // Leaves an idle device's memory to other libraries, but for a little.
  void trim();
  // Frees all but the loans and the stream. Returns how much device memory that was.
  int64_t release();

 private:
  std::unique_ptr<device::Buffer> allocate_loan(int64_t bytes);
  int64_t idle_allowance() const;
  void free_oldest_spare();
  void keep_at_most(int64_t bytes);

  device::Device& device_;
  int64_t cap_, lent_ = 0, spare_bytes_ = 0;
  std::vector<Lane> lanes_;
  std::deque<Loan> spare_;  // The latest comes first.
  Stream stream_{device_};
};

}  // namespace cyoffload::memory
