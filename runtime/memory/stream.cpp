#include "memory/stream.hpp"

#include <cstring>
#include <utility>

namespace cyoffload::memory {
namespace {

constexpr int64_t kRingBytes = 4 * Stream::kMostBytes;
constexpr int64_t kAlignment = 64;  // The ring starts with this much for the status word.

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

void Stream::launch(const device::Program& program, const compile::Shape& shape,
                    std::span<const device::Argument> arguments) {
  queue().launch(program, shape, arguments);
  if (!kernels_) kernels_.emplace(device::Activity::Kernel);
}

void Stream::upload(const device::Buffer& to, int64_t offset, const char* from, int64_t bytes) {
  if (bytes == 0) return;
  char* const slot = take_slot(bytes);
  std::memcpy(slot, from, bytes);
  queue().upload(to, offset, slot, bytes);
}

void Stream::download(char* to, const device::Buffer& from, int64_t offset, int64_t bytes) try {
  if (bytes == 0) return;
  char* const slot = take_slot(bytes);
  queue().download(slot, from, offset, bytes);
  deliveries_.push_back({to, slot, bytes});
} catch (...) {
  deliveries_.clear();
  throw;
}

const device::Buffer& Stream::status() {
  take_slot(0);
  if (!status_) status_ = device_.allocate(kAlignment);
  if (!status_is_clear_) queue().fill(*status_, 0, kAlignment, 0);
  status_is_clear_ = status_is_used_ = true;
  return *status_;
}

void Stream::wait() {
  if (used_ != open_) return;
  const std::vector<Delivery> deliveries = std::exchange(deliveries_, {});
  taken_ = 0;
  try {
    finish_batch();
  } catch (const device::Error& error) {
    status_is_clear_ = false;
    failures_[open_] = error.what();
    failed_ = open_++;
    throw;
  }
  ++open_;
  for (const auto& [to, from, bytes] : deliveries) std::memcpy(to, from, bytes);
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
  if (status == 0) return;
  throw device::Error(device::Fault::Failed,
                      "a loop with `boundscheck` off used an index outside its array.\n"
                      "Turn `boundscheck` on to find it.");
}

const std::string* Stream::failure_among(uint64_t first, uint64_t last) const {
  const auto found = failures_.lower_bound(first);
  return found != failures_.end() && found->first <= last ? &found->second : nullptr;
}

char* Stream::take_slot(int64_t bytes) {
  if (!ring_) ring_ = device_.allocate_pinned(kAlignment + kRingBytes);
  bytes = (bytes + kAlignment - 1) / kAlignment * kAlignment;
  if (taken_ + bytes > kRingBytes) {
    queue();  // Slots may have been taken for commands that were then refused.
    wait();
  }
  return ring_->data() + kAlignment + std::exchange(taken_, taken_ + bytes);
}

}  // namespace cyoffload::memory
