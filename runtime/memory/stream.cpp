#include "memory/stream.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include "ir/rounding.hpp"
#include "memory/box.hpp"

namespace cyoffload::memory {
namespace {

constexpr int64_t kRingBytes = 4 * Stream::kMostBytes;
constexpr int64_t kRingAlignment = 64;  // The ring starts with this much for the status word.

constexpr double kMostQueuedSeconds = 0.1, kLeastKernelSeconds = kMostQueuedSeconds / 1024;

int64_t rows_of(const analysis::Box& box, const device::Place& place) {
  return place.pitch > 0 ? box.bytes() / box.run : 1;
}

}  // namespace

Stream::~Stream() {
  try {
    wait();
  } catch (const std::exception&) {
    // Nobody is left to tell.
  }
}

device::Queue& Stream::queue() {
  if (!queue_) queue_ = device_.make_queue();
  used_.store(open_, std::memory_order_relaxed);
  return *queue_;
}

device::Queue& Stream::kernel_queue() {
  if (!kernels_) kernels_.emplace(device::Activity::Kernel);
  return queue();
}

void Stream::make_room(double kernel_seconds) {
  if (queued_seconds_ > kMostQueuedSeconds) wait();
  queued_seconds_ += std::max(kernel_seconds, kLeastKernelSeconds);
}

void Stream::upload(const device::Place& to, const analysis::Box& box, const char* array) {
  const int64_t bytes = box.bytes();
  if (bytes == 0) return;
  char* const slot = take_slot(bytes);
  gather(box, array, {0, bytes}, slot);
  const int64_t rows = rows_of(box, to);
  queue().copy(to, {.host = slot, .pitch = bytes / rows}, bytes / rows, rows);
}

void Stream::download(const analysis::Box& box, char* array, const device::Place& from) try {
  const int64_t bytes = box.bytes();
  if (bytes == 0) return;
  char* const slot = take_slot(bytes);
  const int64_t rows = rows_of(box, from);
  queue().copy({.host = slot, .pitch = bytes / rows}, from, bytes / rows, rows);
  deliveries_.push_back({box, array, slot});
} catch (...) {
  deliveries_.clear();
  throw;
}

std::pair<const device::Buffer*, bool> Stream::constant(std::string bytes) {
  auto found = std::ranges::find(constants_, bytes, &Constant::bytes);
  const bool missing = found == constants_.end();
  if (missing) {
    if (constants_.size() < kMostConstants)
      constants_.push_back({"", device_.allocate(kMostConstantBytes)});
    found = std::prev(constants_.end());
    found->bytes.clear();
    upload({found->buffer.get()}, {.run = std::ssize(bytes)}, bytes.data());
    found->bytes = std::move(bytes);
  }
  constants_.splice(constants_.begin(), constants_, found);
  return {found->buffer.get(), missing};
}

const device::Buffer& Stream::status() {
  take_slot(0);
  if (!status_) status_ = device_.allocate(kRingAlignment);
  if (!status_is_clear_) queue().fill(*status_, 0, kRingAlignment, 0);
  status_is_clear_ = status_is_used_ = true;
  return *status_;
}

void Stream::wait() {
  queued_seconds_ = 0;
  if (used_ != open_) return;
  const std::vector<Delivery> deliveries = std::exchange(deliveries_, {});
  taken_ = 0;
  try {
    finish_batch();
  } catch (const device::Error& error) {
    status_is_clear_ = false;
    for (Constant& constant : constants_) constant.bytes.clear();
    failures_[open_] = error.what();
    failed_ = open_++;
    throw;
  }
  ++open_;
  for (const auto& [box, array, slot] : deliveries) scatter(box, array, {0, box.bytes()}, slot);
}

void Stream::finish_batch() {
  const bool has_status = std::exchange(status_is_used_, false);
  int32_t status = 0;
  try {
    if (has_status) queue_->download(ring_->data(), *status_, 0, sizeof status);
  } catch (const device::Error&) {
    queue_->wait();  // The ring is about to be reused.
    throw;
  }
  queue_->wait();
  kernels_.reset();
  if (has_status) std::memcpy(&status, ring_->data(), sizeof status);
  if (status != 0) throw device::Error(device::Fault::Failed, kStrayReason);
}

const std::string* Stream::failure_among(uint64_t first, uint64_t last) const {
  const auto found = failures_.lower_bound(first);
  return found != failures_.end() && found->first <= last ? &found->second : nullptr;
}

char* Stream::take_slot(int64_t bytes) {
  if (!ring_) ring_ = device_.allocate_pinned(kRingAlignment + kRingBytes);
  bytes = ir::round_up(bytes, kRingAlignment);
  if (taken_ + bytes > kRingBytes) {
    queue();  // Slots may have been taken for commands that were then refused.
    wait();
  }
  return ring_->data() + kRingAlignment + std::exchange(taken_, taken_ + bytes);
}

}  // namespace cyoffload::memory
