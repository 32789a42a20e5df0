// The two ways to use a storage's bytes: on the host, and in work that is queued on its device.
#pragma once

#include <mutex>

#include "launch/storage.hpp"

namespace cyoffload::launch {

// While it lives, the span is current on the host, and the next launch sees what is written there.
// It moves only those bytes of the span that are newer on the device.
class HostAccess {
 public:
  HostAccess(std::shared_ptr<Storage> storage, Span span, Use use, int64_t itemsize = 1);
  // The runs are in order, and apart.
  HostAccess(std::shared_ptr<Storage> storage, std::vector<Span> runs, Use use,
             int64_t itemsize = 1);
  HostAccess(const HostAccess&) = delete;
  ~HostAccess();

  bool covers(const Storage& storage, Span span, Use use) const;

 private:
  const std::shared_ptr<Storage> storage_;
  Storage::Hold hold_;
};

// Sole use of a device's one in-order queue, which all work on storages goes through. The thread
// must not destroy a storage, or call anything else here, while it lives.
class DeviceAccess {
 public:
  explicit DeviceAccess(Member& member);
  DeviceAccess(const DeviceAccess&) = delete;

  // Moves the storage to this device, with the span current for whatever is queued next.
  const device::Buffer& add(Storage& storage, Span span, Use use);
  // Whether a HostAccess is in the way of that use, so that bytes would cross with each launch.
  static bool is_held(const Storage& storage, Span span, Use use) {
    return storage.is_held(span, use);
  }
  device::Queue& queue() { return workspace().stream().queue(); }
  memory::Workspace& workspace();  // Until the next call of another function.
  // Call it once the work is queued. It waits only if the host or another library may be looking.
  void commit();
  // Waits for all the device's queued work.
  void wait();

  int64_t bytes_to_device() const { return bytes_to_device_; }

  // Call one of these after the last `add` if the work may fail, and the other if it has. Without
  // the first, or if the device has failed too, what only the device held of written spans is lost.
  void save_written();
  void undo(const std::string& reason) noexcept;
  ~DeviceAccess();

 private:
  struct Added {
    Storage* storage;
    Span span;
    Use use;
    Span saved;
    memory::Loan copy;  // Of the saved bytes.
  };

  void restore(const Added& added);

  Member& member_;
  const std::unique_lock<std::mutex> lock_;
  std::unique_lock<std::mutex> turn_;
  const uint64_t first_batch_;
  std::vector<Added> added_;
  int64_t bytes_to_device_ = 0;
};

}  // namespace cyoffload::launch
