#include "launch/storage.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include "device/process.hpp"
#include "launch/runtime.hpp"
#include "launch/storage_access.hpp"
#include "memory/staging.hpp"

namespace cyoffload::launch {

using device::Error;
using device::Fault;

std::shared_ptr<Storage> Storage::make(Runtime& runtime, int64_t bytes, bool zeroed) {
  return std::make_shared<Storage>(runtime, bytes, zeroed);
}

std::shared_ptr<Storage> Storage::adopt(Runtime& runtime, Member& member,
                                        std::shared_ptr<device::Buffer> buffer, int64_t bytes,
                                        device::Stream partner) {
  auto storage = make(runtime, bytes);
  storage->foreign_ = std::move(buffer);
  storage->home_ = &member;
  runtime.storages.note_use_of(member);
  storage->partner_ = partner;
  storage->shared_ = true;
  storage->newer_on_device_.add(storage->all());
  return storage;
}

Storage::Storage(Runtime& runtime, int64_t bytes, bool zeroed)
    : runtime_(runtime),
      bytes_(bytes),
      pages_(runtime.storages.take_pages(bytes, zeroed)),
      zeroed_(zeroed) {
  runtime.storages.add(*this);
}

Storage::~Storage() {
  return_buffer();
  runtime_.storages.remove(std::move(pages_));
}

void Storage::move_to(Member* member) {
  const auto lock = Storages::lock();
  if (member) {
    send(*member, all(), Use::Read);
  } else {
    leave_device();
  }
  habit_ = {};
}

void Storage::set_pin(schedule::Pin pin) {
  runtime_.storages.ever_pinned = true;
  pin_ = pin;
}

const device::Buffer& Storage::share(Member& member, device::Stream partner) {
  const auto lock = Storages::lock();
  send(member, all(), Use::Read);
  {
    const auto turn = member.runner.take_brief_turn();
    workspace().stream().wait();
  }
  for (Hold* hold : holds_) {
    if (hold->use == Use::Write && !shared_)
      hold->agreed.assign(host() + hold->span.begin, host() + hold->span.end);
  }
  if (!foreign_) partner_ = partner;
  shared_ = true;
  wrote_on_device(all());
  return buffer();
}

const char* Storage::origin() const {
  const bool has_address = foreign_ && device()->info().kind == "cuda";
  return has_address ? static_cast<const char*>(foreign_->handle()) : host();
}

memory::Workspace& Storage::workspace() const { return device()->runner.workspace(); }

bool Storage::is_held(Span span, Use use) const {
  return std::ranges::any_of(holds_, [&](const Hold* hold) {
    return hold->span.overlaps(span) && (hold->use != Use::Read || use != Use::Read);
  });
}

// Finds out whether the commands that last changed the buffer have failed since.
void Storage::take_stock() {
  if (!device() || !workspace().stream().failed_since(first_batch_)) return;
  const auto turn = device()->runner.take_brief_turn();
  const memory::Stream& stream = workspace().stream();
  if (const std::string* failure = stream.failure_among(first_batch_, last_batch_))
    lose(all(), *failure);
  first_batch_ = memory::Stream::kNoBatch;
}

// The device's copy of the span is worthless.
void Storage::lose(Span span, const std::string& reason) {
  for (const Span part : newer_on_device_.within(span)) {
    lost_.add(part);
    loss_ = "the contents of an Array were lost on " + device()->info().name + ": " + reason;
  }
  newer_on_device_.remove(span);
  if (!shared_) newer_on_host_.add(span);
}

void Storage::require_intact(Span span) {
  take_stock();
  if (lost_.bytes_within(span) > 0) throw Error(Fault::Failed, loss_);
}

void Storage::fetch(std::span<const Span> spans) {
  try {
    fetch_newer(spans);
  } catch (const Error&) {
    fetch_newer(spans);  // The failure may have been that of other work in the queue.
  }
}

void Storage::fetch_newer(std::span<const Span> spans) {
  std::vector<Span> newer;
  for (const Span span : spans) {
    require_intact(span);
    // A child of `fork` has only what was fetched for it.
    if (shared_ && device::drivers_usable()) {
      newer_on_device_.add(span);
      for (Hold* hold : holds_) {
        if (hold->use == Use::Read || !hold->span.overlaps(span)) continue;
        if (hold->use == Use::Write) reconcile(*hold);
        newer_on_device_.remove(hold->span);
      }
    }
    std::ranges::copy(newer_on_device_.within(span), std::back_inserter(newer));
  }
  if (newer.empty()) return;
  pages_.touch();
  download(host(), newer);
  for (const Span span : newer) require_intact(span);
  for (const Span span : newer) newer_on_device_.remove(span);
}

void Storage::settle_on(Member& member) {
  if (device() == &member) return;
  leave_device();
  runtime_.storages.note_use_of(member);
  const auto turn = member.runner.take_brief_turn();
  memory::Workspace& pool = member.runner.workspace();
  memory::Loan loan = pool.lend(bytes_);
  const uint64_t batch = pool.stream().open_batch();
  try {
    if (zeroed_ && newer_on_host_.bytes_within(all()) < bytes_)
      pool.stream().queue().fill(*loan.buffer, 0, bytes_, 0);
  } catch (...) {
    pool.take_back(std::move(loan));
    throw;
  }
  loan_ = std::move(loan);
  home_ = &member;
  changed_on_device(batch);
}

void Storage::send(Member& member, Span span, Use use) {
  settle_on(member);
  if (use == Use::Overwrite) {
    take_stock();
  } else {
    require_intact(span);
  }
  if (shared_) {
    for (Hold* hold : holds_) {
      if (hold->use == Use::Write && hold->span.overlaps(span)) reconcile(*hold);
    }
    const auto turn = member.runner.take_brief_turn();
    workspace().stream().queue().follow(partner_);
    newer_on_device_.add(span);
    return;
  }
  if (use == Use::Overwrite) return;
  const std::vector<Span> newer = newer_on_host_.within(span);
  if (newer.empty()) return;
  upload(host(), newer);
  newer_on_host_.remove(span);
  for (const Hold* hold : holds_) renew(*hold);
}

// `from` and `to` stand for the first byte, as `host()` does.
void Storage::upload(const char* from, std::span<const Span> spans) {
  const auto turn = device()->runner.take_brief_turn();
  const uint64_t batch = workspace().stream().open_batch();
  if (shared_) workspace().stream().queue().follow(partner_);
  memory::send(workspace(), {&runtime_.pool}, buffer(), from, spans);
  changed_on_device(batch);
  for (const Span span : spans) sent_ += span.bytes();
  if (shared_) workspace().stream().wait();
}

void Storage::download(char* to, std::span<const Span> spans) {
  const auto turn = device()->runner.take_brief_turn();
  if (shared_) workspace().stream().queue().follow(partner_);
  memory::receive(workspace(), {&runtime_.pool}, buffer(), to, spans);
  for (const Span span : spans) fetched_ += span.bytes();
}

void Storage::changed_on_device(uint64_t first_batch) {
  const memory::Stream& stream = workspace().stream();
  // Earlier batches are dropped only while none of them can have failed.
  first_batch_ = stream.failed_since(first_batch_) ? first_batch_ : first_batch;
  last_batch_ = stream.last_used_batch();
}

void Storage::wrote_on_device(Span span) {
  newer_on_device_.add(span);
  newer_on_host_.remove(span);
  lost_.remove(span);
}

void Storage::wrote_on_host(Span span) {
  newer_on_host_.add(span);
  newer_on_device_.remove(span);
  lost_.remove(span);
}

// The host may write under it at any time.
void Storage::renew(const Hold& hold) {
  if (hold.use == Use::Read) return;
  for (const Span part : hold.parts()) wrote_on_host(part);
}

void Storage::leave_device() {
  if (!device()) return;
  if (shared_) {
    throw Error(Fault::Failed, "this Array shares its memory on " + device()->info().name +
                                   " with another library, so it cannot move.\nMove a copy.");
  }
  fetch(all());
  newer_on_host_.add(all());
  return_buffer();
  home_ = nullptr;
  first_batch_ = memory::Stream::kNoBatch;
}

void Storage::return_buffer() noexcept try {
  if (!loan_.buffer) return;
  const auto turn = device()->runner.take_brief_turn();
  // Another library may still be at work in it, which only freeing waits for.
  if (shared_) workspace().discard(std::exchange(loan_, {}));
  workspace().take_back(std::exchange(loan_, {}));
} catch (const std::exception&) {
  loan_ = {};  // The process is exiting, or is a child of `fork`.
}

void Storage::begin(Hold& hold) {
  // Merging spares what lies between the runs.
  if (shared_ && hold.use != Use::Read && !hold.runs.empty()) {
    hold.runs.clear();
    hold.use = Use::Write;
  }
  if (hold.use == Use::Overwrite) {
    take_stock();
  } else {
    fetch(hold.parts());
  }
  pages_.touch();
  for (const Span part : hold.parts()) habit_.seen += part.bytes();
  ++habit_.looks;
  if (shared_ && hold.use == Use::Write)
    hold.agreed.assign(host() + hold.span.begin, host() + hold.span.end);
  renew(hold);
  holds_.push_back(&hold);
}

void Storage::end(Hold& hold) noexcept {
  std::erase(holds_, &hold);
  if (hold.use == Use::Read || !shared_ || !device::drivers_usable()) return;
  try {
    if (hold.use == Use::Overwrite) {
      upload(host(), hold.parts());
    } else if (!std::equal(hold.agreed.begin(), hold.agreed.end(), host() + hold.span.begin)) {
      reconcile(hold);
    }
  } catch (const std::exception& error) {
    newer_on_device_.add(hold.span);
    lose(hold.span, error.what());
  }
}

// Either side may have written since they last agreed. Each gets the elements that the other did.
void Storage::reconcile(Hold& hold) {
  const int64_t bytes = hold.span.bytes();
  std::vector<char> merged(bytes);
  download(merged.data() - hold.span.begin, {&hold.span, 1});
  char* const ours = host() + hold.span.begin;
  bool changed = false;
  for (int64_t at = 0; at < bytes; at += hold.unit) {
    const int64_t size = std::min(hold.unit, bytes - at);
    if (std::memcmp(ours + at, &hold.agreed[at], size) != 0) {
      std::memcpy(&merged[at], ours + at, size);
      changed = true;
    } else if (std::memcmp(&merged[at], &hold.agreed[at], size) != 0) {
      std::memcpy(ours + at, &merged[at], size);
    }
  }
  if (changed) upload(merged.data() - hold.span.begin, {&hold.span, 1});
  hold.agreed = std::move(merged);
}

void synchronize(Runtime& runtime) {
  if (!device::drivers_usable()) return;
  for (Member* member : runtime.storages.devices()) DeviceAccess(*member).wait();
}

void fetch_all_storages(Runtime& runtime) noexcept try {
  for (const auto& storage : runtime.storages.all()) {
    const auto lock = Storages::lock();
    try {
      storage->fetch(storage->all());
    } catch (const Error&) {
      // Whoever uses it is told.
    }
  }
} catch (const std::bad_alloc&) {
  // Likewise.
}

}  // namespace cyoffload::launch
