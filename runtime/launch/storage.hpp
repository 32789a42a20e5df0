// The bytes under an Array. They have an address on the host, which launches know them by, and may
// have a buffer on one device, laid out alike. Each byte is current on one side or on both.
//
// Any thread may call any function, with or without the GIL; those that may move bytes should be
// called without it. They throw device::Error if the device fails or has no room, and if it has
// lost the only copy.
#pragma once

#include <atomic>
#include <memory>
#include <string>
#include <vector>

#include "memory/pages.hpp"
#include "memory/spans.hpp"
#include "memory/workspace.hpp"
#include "schedule/pin.hpp"

namespace cyoffload::launch {

struct Member;
struct Runtime;
using memory::Span;

enum class Use {
  Read,
  Write,      // And perhaps read.
  Overwrite,  // Every byte of the span, and none is read first.
};

// How launches and the host have lately taken turns with a storage, for the scheduler.
struct Habit {
  double streak = 0;          // Launches since the host last asked for much of it.
  double earlier_streak = 0;  // The one before that.
  int64_t seen = 0;           // Bytes that the host has asked for since the last launch.
  int looks = 0;              // How often it has asked.
};

class Storage : public std::enable_shared_from_this<Storage> {
 public:
  // Neither side's memory is committed before it is used.
  static std::shared_ptr<Storage> make(Runtime& runtime, int64_t bytes, bool zeroed = false);
  // Of another library's buffer, which is released with no lock held. It starts out shared.
  static std::shared_ptr<Storage> adopt(Runtime& runtime, Member& member,
                                        std::shared_ptr<device::Buffer> buffer, int64_t bytes,
                                        device::Stream partner = {});
  Storage(Runtime& runtime, int64_t bytes, bool zeroed);
  ~Storage();

  // Aligned to 64 bytes. Read or write there only under a HostAccess.
  char* host() const { return pages_.data(); }
  Span all() const { return {0, bytes_}; }

  // Where it lives; null for the host. Host accesses do not change that, but launches may.
  Member* device() const { return home_; }
  // Makes all of it current there. A shared one cannot leave its device.
  void move_to(Member* member);

  // Auto for none. A pin moves nothing until the next launch.
  schedule::Pin pin() const { return pin_; }
  void set_pin(schedule::Pin pin);

  // Moves it there, waits for the device, and from then on takes the device's memory as the truth:
  // each HostAccess fetches anew, and sends back what it changed when it ends. All our work on
  // it follows what was queued earlier on `partner`, which must outlive it.
  const device::Buffer& share(Member& member, device::Stream partner = {});
  bool shared() const { return shared_; }
  // Byte 0, for telling overlaps: another library may have given the same CUDA memory twice.
  const char* origin() const;

  // All that has crossed so far, by launches or not.
  int64_t bytes_to_device() const { return sent_; }
  int64_t bytes_to_host() const { return fetched_; }

 private:
  friend class HostAccess;
  friend class DeviceAccess;
  friend class Operands;
  friend void fetch_all_storages(Runtime& runtime) noexcept;

  struct Hold {
    Span span;
    std::vector<Span> runs;  // Of the span, if not all of it is held.
    Use use;
    int64_t unit;              // The size of an element.
    std::vector<char> agreed;  // If it writes a shared storage: what both sides last held.

    std::span<const Span> parts() const { return runs.empty() ? std::span(&span, 1) : runs; }
  };

  // These need the lock of the runtime's Storages.
  bool is_held(Span span, Use use) const;
  void take_stock();
  void lose(Span span, const std::string& reason);
  void require_intact(Span span);
  void fetch(std::span<const Span> spans);
  void fetch(Span span) { fetch({&span, 1}); }
  void fetch_newer(std::span<const Span> spans);
  void settle_on(Member& member);
  void send(Member& member, Span span, Use use);
  void upload(const char* from, std::span<const Span> spans);
  void download(char* to, std::span<const Span> spans);
  void changed_on_device(uint64_t first_batch);
  void wrote_on_device(Span span);
  void wrote_on_host(Span span);
  void renew(const Hold& hold);
  void leave_device();
  void return_buffer() noexcept;
  void begin(Hold& hold);
  void end(Hold& hold) noexcept;
  void reconcile(Hold& hold);
  const device::Buffer& buffer() const { return foreign_ ? *foreign_ : *loan_.buffer; }
  memory::Workspace& workspace() const;

  Runtime& runtime_;
  const int64_t bytes_;
  memory::Pages pages_;
  const bool zeroed_;  // Bytes that neither side has written are zeros.
  std::atomic<Member*> home_ = nullptr;
  std::atomic<schedule::Pin> pin_{};

  memory::Loan loan_;  // On `home_`.
  std::shared_ptr<device::Buffer> foreign_;
  std::atomic<bool> shared_ = false;
  device::Stream partner_;

  memory::Spans newer_on_host_, newer_on_device_, lost_;
  std::string loss_;  // Why.
  // The stream's batches that last changed the buffer, unless they are known to have succeeded.
  uint64_t first_batch_ = memory::Stream::kNoBatch, last_batch_ = 0;
  std::vector<Hold*> holds_;

  std::atomic<int64_t> sent_ = 0, fetched_ = 0;
  Habit habit_;
};

// Waits for the work that is queued on every device. Throws device::Error if some of it failed.
void synchronize(Runtime& runtime);

// Makes every storage current on the host, as far as it can. A forked child has no device.
void fetch_all_storages(Runtime& runtime) noexcept;

}  // namespace cyoffload::launch
