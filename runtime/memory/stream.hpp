// The one in-order queue of a device, for all work on data that stays there.
//
// A failure shows only at a wait, and may be that of any command since the last one. Those commands
// are a batch, and whoever has a stake in one can ask later whether it failed.
#pragma once

#include <atomic>
#include <limits>
#include <list>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "device/device.hpp"
#include "device/timed.hpp"

namespace cyoffload::memory {

// Use it only during a turn of its workspace, but for the functions that say otherwise.
class Stream {
 public:
  static constexpr int64_t kMostBytes = 256 << 10;  // For one upload or download.
  static constexpr int64_t kMostConstantBytes = 16 << 10;
  static constexpr size_t kMostConstants = 64;
  static constexpr const char* kStrayReason =
      "a loop with `boundscheck` off used an index outside its array.\n"
      "Turn `boundscheck` on to find it.";
  static constexpr uint64_t kNoBatch = std::numeric_limits<uint64_t>::max();

  explicit Stream(device::Device& device) : device_(device) {}
  ~Stream();

  device::Queue& queue();  // To add a command to the open batch.
  // Waits if much is queued already. Drivers keep something for each command, and an interrupt
  // should not have to wait for many kernels.
  void make_room(double kernel_seconds);
  device::Queue& kernel_queue();  // The same queue, marked as busy for the timeline.
  // The box lies packed on the device, or in rows if the place has a pitch. An upload reads it at
  // once. A download writes it at the next wait, so it must last until one, or an error.
  void upload(const device::Place& to, const analysis::Box& box, const char* array);
  void download(const analysis::Box& box, char* array, const device::Place& from);
  // A buffer with these bytes, for the next kernel to read, and whether they had to be sent.
  std::pair<const device::Buffer*, bool> constant(std::string bytes);
  // The status word for a kernel that nobody waits for. If it is set, the batch fails.
  const device::Buffer& status();

  // Closes the open batch. Throws device::Error if it failed.
  void wait();

  // Why one of these batches failed, or null.
  const std::string* failure_among(uint64_t first, uint64_t last) const;

  // These need no turn.
  uint64_t open_batch() const { return open_; }
  uint64_t last_used_batch() const { return used_; }
  bool failed_since(uint64_t batch) const { return failed_ >= batch; }

 private:
  struct Delivery {
    analysis::Box box;
    char* array;
    const char* slot;
  };
  struct Constant {
    std::string bytes;
    std::unique_ptr<device::Buffer> buffer;
  };

  char* take_slot(int64_t bytes);
  void finish_batch();

  device::Device& device_;
  std::unique_ptr<device::Pinned> ring_;
  int64_t taken_ = 0;  // Of the ring, by the open batch.
  std::vector<Delivery> deliveries_;
  std::list<Constant> constants_;  // The latest used comes first.
  double queued_seconds_ = 0;
  std::unique_ptr<device::Buffer> status_;
  bool status_is_clear_ = false, status_is_used_ = false;
  std::unique_ptr<device::Queue> queue_;
  std::optional<device::Timed> kernels_;
  std::atomic<uint64_t> open_ = 1, used_ = 0, failed_ = 0;
  std::map<uint64_t, std::string> failures_;
};

}  // namespace cyoffload::memory
