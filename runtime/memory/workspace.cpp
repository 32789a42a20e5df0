#include "memory/workspace.hpp"

#include <algorithm>
#include <bit>

namespace cyoffload::memory {
namespace {

constexpr int64_t kMostIdleBytes = int64_t{1} << 30;
constexpr size_t kMostSpares = 1024;
constexpr int64_t kMostSlack = 2 << 20;  // Of a spare that serves a smaller need.
constexpr int64_t kPadding = 256;        // Atomics on the last bytes touch a whole word.

int64_t padded(int64_t bytes) { return (bytes / kPadding + 1) * kPadding; }

// Sixteen to each power of two.
int64_t size_class(int64_t bytes) {
  const int64_t step = std::max<int64_t>(std::bit_floor<uint64_t>(bytes) / 16, kPadding);
  return (bytes / step + 1) * step;
}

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
  int64_t total = spare_bytes_;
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
  const int64_t most = std::min(room(), device_.info().max_buffer);
  Loan loan{.bytes = size_class(bytes) <= most ? size_class(bytes) : padded(bytes)};
  if (loan.bytes > most)
    throw device::Error(device::Fault::NoMemory, "the arrays do not fit in its memory.");
  // With a spare for each size, changing sizes would go on filling the pool for a long time.
  const int64_t largest = std::min(most, loan.bytes + std::min(loan.bytes, kMostSlack));
  auto spare = std::ranges::find(spare_, loan.bytes, &Loan::bytes);
  if (spare == spare_.end()) {
    spare = std::ranges::find_if(
        spare_, [&](const Loan& each) { return each.bytes > loan.bytes && each.bytes <= largest; });
  }
  if (spare == spare_.end()) {
    loan.buffer = allocate_loan(loan.bytes);
  } else {
    loan = std::move(*spare);
    spare_.erase(spare);
    spare_bytes_ -= loan.bytes;
  }
  lent_ += loan.bytes;
  return loan;
}

std::unique_ptr<device::Buffer> Workspace::allocate_loan(int64_t bytes) {
  keep_at_most(room() - bytes);
  try {
    return device_.allocate(bytes);
  } catch (const device::Error& error) {
    if (error.fault != device::Fault::NoMemory || spare_.empty()) throw;
    keep_at_most(0);
    return device_.allocate(bytes);
  }
}

void Workspace::take_back(Loan loan) {
  if (!loan.buffer) return;
  lent_ -= loan.bytes;
  spare_bytes_ += loan.bytes;
  spare_.push_front(std::move(loan));
  // Expressions on Arrays need about as much for their temporaries as for their operands.
  while (spare_.size() > kMostSpares || spare_bytes_ > idle_allowance() + 2 * lent_)
    free_oldest_spare();
}

void Workspace::drain() {
  for (Lane& lane : lanes_) lane.drain();
}

void Workspace::trim() { keep_at_most(idle_allowance() + 2 * lent_); }

int64_t Workspace::release() {
  int64_t freed = spare_bytes_;
  for (Lane& lane : lanes_) {
    freed += lane.buffer_bytes_;
    lane.queue_.reset();
    lane.slot_.reset();
  }
  keep_at_most(0);
  return freed;
}

int64_t Workspace::idle_allowance() const {
  return std::min(kMostIdleBytes, device_.info().memory / 16);
}

void Workspace::free_oldest_spare() {
  spare_bytes_ -= spare_.back().bytes;
  spare_.pop_back();
}

void Workspace::keep_at_most(int64_t bytes) {
  while (!spare_.empty() && spare_bytes_ > bytes) free_oldest_spare();
  bytes -= spare_bytes_;
  for (Lane& lane : lanes_) {
    if (lane.buffer_bytes_ > bytes) {
      lane.buffer_.reset();
      lane.buffer_bytes_ = 0;
    }
    bytes -= lane.buffer_bytes_;
  }
}

}  // namespace cyoffload::memory
