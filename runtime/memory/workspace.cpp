#include "memory/workspace.hpp"

#include <algorithm>
#include <bit>

namespace cyoffload::memory {
namespace {

constexpr int64_t kMostIdleBytes = int64_t{1} << 30;

// Small sizes are rounded up, so that a slowly growing need does not allocate every time.
int64_t generous(int64_t bytes) {
  if (bytes == 0 || bytes > kSlotBytes) return bytes;
  return static_cast<int64_t>(std::bit_ceil<uint64_t>(std::max<int64_t>(bytes, 64 << 10)));
}

}  // namespace

device::Queue& Lane::queue() {
  if (!queue_) queue_ = device_.make_queue();
  return *queue_;
}

char* Lane::slot(int64_t bytes) {
  if (!slot_ || slot_bytes_ < bytes) {
    slot_.reset();
    slot_bytes_ = generous(bytes);
    slot_ = device_.allocate_pinned(slot_bytes_);
  }
  return slot_->data();
}

void Lane::drain() {
  try {
    if (queue_) queue_->wait();
  } catch (const device::Error&) {
    queue_.reset();  // The first failure is the one that gets reported.
  }
}

Workspace::Workspace(device::Device& device, int64_t cap) : device_(device), cap_(cap) {
  lanes_.reserve(kLanes);
  for (int number = 0; number < kLanes; ++number) lanes_.emplace_back(device);
}

void Workspace::reserve(std::span<const int64_t, kLanes> bytes) {
  int64_t total = spare_bytes();
  bool enough = true;
  for (int number = 0; number < kLanes; ++number) {
    total += std::max(lanes_[number].buffer_bytes_, generous(bytes[number]));
    enough = enough && lanes_[number].buffer_bytes_ >= bytes[number];
  }
  if (enough) return;
  const bool tight = total > room();
  if (tight) keep_at_most(0);
  for (int number = 0; number < kLanes; ++number) {
    Lane& lane = lanes_[number];
    if (lane.buffer_bytes_ >= bytes[number]) continue;
    const int64_t size = tight ? bytes[number] : generous(bytes[number]);
    lane.buffer_.reset();
    lane.buffer_bytes_ = 0;
    lane.buffer_ = device_.allocate(size);
    lane.buffer_bytes_ = size;
  }
}

Loan Workspace::lend(int64_t bytes) {
  Loan loan{.bytes = bytes};
  if (const auto spare = std::ranges::find(spare_, bytes, &Loan::bytes); spare != spare_.end()) {
    loan = std::move(*spare);
    spare_.erase(spare);
  } else if (bytes > std::min(room(), device_.info().max_buffer)) {
    throw device::Error(device::Fault::NoMemory, "the arrays do not fit in its memory.");
  } else {
    keep_at_most(room() - bytes);
    loan.buffer = device_.allocate(bytes);
  }
  lent_ += bytes;
  return loan;
}

void Workspace::take_back(Loan loan) {
  lent_ -= loan.bytes;
  if (loan.buffer) spare_.insert(spare_.begin(), std::move(loan));
}

void Workspace::drain() {
  for (Lane& lane : lanes_) lane.drain();
}

void Workspace::trim() { keep_at_most(std::min(kMostIdleBytes, device_.info().memory / 16)); }

int64_t Workspace::release() {
  int64_t freed = spare_bytes();
  for (Lane& lane : lanes_) {
    freed += lane.buffer_bytes_;
    lane.queue_.reset();
    lane.slot_.reset();
  }
  keep_at_most(0);
  return freed;
}

int64_t Workspace::spare_bytes() const {
  int64_t total = 0;
  for (const Loan& loan : spare_) total += loan.bytes;
  return total;
}

void Workspace::keep_at_most(int64_t bytes) {
  while (!spare_.empty() && spare_bytes() > bytes) spare_.pop_back();
  bytes -= spare_bytes();
  for (Lane& lane : lanes_) {
    if (lane.buffer_bytes_ > bytes) {
      lane.buffer_.reset();
      lane.buffer_bytes_ = 0;
    }
    bytes -= lane.buffer_bytes_;
  }
}

}  // namespace cyoffload::memory
