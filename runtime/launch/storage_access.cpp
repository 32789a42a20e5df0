#include "launch/storage_access.hpp"

#include "device/process.hpp"
#include "launch/runtime.hpp"

namespace cyoffload::launch {

HostAccess::HostAccess(std::shared_ptr<Storage> storage, Span span, Use use, int64_t itemsize)
    : storage_(std::move(storage)),
      hold_{span.within(storage_->all()), {}, use, std::max<int64_t>(itemsize, 1)} {
  if (hold_.span.empty()) hold_.span = {};
  const auto lock = Storages::lock();
  storage_->begin(hold_);
}

HostAccess::HostAccess(std::shared_ptr<Storage> storage, std::vector<Span> runs, Use use,
                       int64_t itemsize)
    : storage_(std::move(storage)),
      hold_{hull(runs), std::move(runs), use, std::max<int64_t>(itemsize, 1)} {
  if (hold_.runs.size() == 1) hold_.runs.clear();
  const auto lock = Storages::lock();
  storage_->begin(hold_);
}

HostAccess::~HostAccess() {
  const auto lock = Storages::lock();
  storage_->end(hold_);
}

bool HostAccess::covers(const Storage& storage, Span span, Use use) const {
  return &storage == storage_.get() && span.within(hold_.span) == span &&
         (use == Use::Read || hold_.use != Use::Read);
}

DeviceAccess::DeviceAccess(Member& member)
    : member_(member),
      lock_(Storages::lock()),
      first_batch_(member.runner.workspace().stream().open_batch()) {}

DeviceAccess::~DeviceAccess() {
  turn_ = {};
  for (Added& added : added_) {
    if (!added.copy.buffer || !device::drivers_usable()) continue;
    member_.runner.take_turn().workspace.take_back(std::move(added.copy));
  }
}

const device::Buffer& DeviceAccess::add(Storage& storage, Span span, Use use) {
  turn_ = {};
  const int64_t before = storage.sent_;
  storage.send(member_, span, use);
  bytes_to_device_ += storage.sent_ - before;
  added_.reserve(4);
  added_.push_back({&storage, span, use});
  return storage.buffer();
}

memory::Workspace& DeviceAccess::workspace() {
  if (!turn_) turn_ = member_.runner.take_brief_turn();
  return member_.runner.workspace();
}

void DeviceAccess::commit() {
  turn_ = {};
  for (const Added& added : added_) {
    if (added.use == Use::Read) continue;
    added.storage->wrote_on_device(added.span);
    added.storage->changed_on_device(first_batch_);
  }
  for (const Added& added : added_) {
    Storage& storage = *added.storage;
    if (storage.shared()) wait();
    if (added.use == Use::Read) continue;
    for (const Storage::Hold* hold : storage.holds_) {
      if (!hold->span.overlaps(added.span)) continue;
      storage.fetch(hold->parts());
      storage.renew(*hold);
    }
  }
}

void DeviceAccess::wait() {
  workspace().stream().wait();
  turn_ = {};
}

// What is current on the host needs no copy.
void DeviceAccess::save_written() {
  for (Added& added : added_) {
    if (added.use == Use::Read) continue;
    const std::vector<Span> newer = added.storage->newer_on_device_.within(added.span);
    if (newer.empty()) continue;
    const Span saved = hull(newer);
    added.copy = workspace().lend(saved.bytes());
    queue().copy({added.copy.buffer.get()}, {&added.storage->buffer(), saved.begin}, saved.bytes(),
                 1);
    added.saved = saved;
  }
  turn_ = {};
}

void DeviceAccess::undo(const std::string& reason) noexcept {
  for (const Added& added : added_) {
    if (added.use == Use::Read) continue;
    const Span saved = added.saved;
    try {
      if (!saved.empty()) restore(added);
      turn_ = {};
      added.storage->lose(added.span.within({0, saved.begin}), reason);
      added.storage->lose(added.span.within({saved.end, added.span.end}), reason);
    } catch (const device::Error& error) {
      turn_ = {};
      added.storage->lose(added.span, error.what());
    }
    turn_ = {};
  }
}

void DeviceAccess::restore(const Added& added) {
  queue().copy({&added.storage->buffer(), added.saved.begin}, {added.copy.buffer.get()},
               added.saved.bytes(), 1);
  added.storage->changed_on_device(first_batch_);
}

}  // namespace cyoffload::launch
