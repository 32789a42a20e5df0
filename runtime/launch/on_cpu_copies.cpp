#include "launch/on_cpu_copies.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <type_traits>

namespace cyoffload::launch {
namespace {

using analysis::Facts;
using analysis::Sharing;
using ir::Op;

constexpr int64_t kCacheLine = 64, kHugePage = 2 << 20;
constexpr int64_t kLargestCopy = int64_t{1} << 40;

// Integers wrap, so they are all combined as unsigned.
template <typename Function>
void with_element_type(ir::Type type, Function function) {
  if (type == ir::kF64) return function(double{});
  if (type == ir::kF32) return function(float{});
  if (type.bytes() == 8) return function(uint64_t{});
  if (type.bytes() == 4) return function(uint32_t{});
  type.bytes() == 2 ? function(uint16_t{}) : function(uint8_t{});
}

template <typename T>
T identity(Op op) {
  if (op == Op::Mul) return 1;
  if (std::is_floating_point_v<T>) return -T{};
  return static_cast<T>(op == Op::And ? -1 : 0);
}

template <typename T>
T combined(Op op, T a, T b) {
  if constexpr (std::is_floating_point_v<T>) {
    return op == Op::Add ? a + b : a * b;
  } else {
    const uint64_t wide = a;
    if (op == Op::Add || op == Op::Mul) return static_cast<T>(op == Op::Add ? wide + b : wide * b);
    return static_cast<T>(op == Op::And ? a & b : op == Op::Or ? a | b : a ^ b);
  }
}

// Gaps may belong to another thread, so only elements that changed are touched. No branch decides
// that, since data would make it unpredictable.
template <typename T>
void merge_elements(Op op, const T* copy, char* real, int64_t begin, int64_t end) {
  const T untouched = identity<T>(op);
  std::array<T, 64> spare{};
  for (int64_t index = begin; index < end; ++index) {
    const bool changed = std::memcmp(&copy[index], &untouched, sizeof(T)) != 0;
    void* const targets[] = {&spare[index & (spare.size() - 1)], real + index * sizeof(T)};
    T value;
    std::memcpy(&value, targets[changed], sizeof(T));
    value = combined(op, value, copy[index]);
    std::memcpy(targets[changed], &value, sizeof(T));
  }
}

// Whether the elements that the launch updates lie a whole number of elements apart.
bool on_a_grid(const Facts& facts, ir::ArrayId id) {
  const analysis::ArrayFacts& array = facts.arrays[id];
  const auto fits = [&](analysis::Wide bytes) { return bytes % array.element.bytes() == 0; };
  return std::ranges::all_of(array.strides, fits) &&
         std::ranges::all_of(facts.accesses, [&](const analysis::Access& access) {
           return access.array() != id ||
                  (fits(access.offset.constant - array.touched->low) &&
                   std::ranges::all_of(access.offset.terms, fits, &analysis::Term::factor));
         });
}

}  // namespace

PrivateArrays find_private_arrays(const Facts& facts) {
  PrivateArrays found;
  for (ir::ArrayId id = 0; id < std::ssize(facts.arrays); ++id) {
    const analysis::ArrayFacts& array = facts.arrays[id];
    const bool accumulated = array.sharing == Sharing::Accumulated;
    if (!facts.region->arrays[id].on_host()) continue;
    if (!accumulated && array.sharing != Sharing::Scratch) continue;
    if (array.touched && array.touched->empty()) continue;
    if (!array.touched || array.touched->high - array.touched->low > kLargestCopy ||
        (accumulated && !on_a_grid(facts, id))) {
      return {.possible = false};
    }
    const auto slots = facts.region->slots();
    const auto bytes = static_cast<int64_t>(array.touched->high - array.touched->low + 1);
    found.arrays.push_back({slots.of_array[id], static_cast<int64_t>(array.touched->low), bytes,
                            accumulated, array.combine, array.element});
    found.slot_count = slots.count;
    found.bytes += bytes;
    if (accumulated) found.merged_elements += bytes / array.element.bytes();
    found.rounds |= accumulated && array.element.is_float();
  }
  return found;
}

ThreadMemory::ThreadMemory(const PrivateArrays& copied, const std::vector<int64_t>& local_bytes,
                           const cyoffload_slot* arguments, bool first)
    : copied_(copied), real_(arguments), arguments_(arguments, arguments + copied.slot_count) {
  for (const PrivateArray& array : copied.arrays) {
    copies_.push_back(first && array.accumulated ? nullptr : allocate(array.bytes));
  }
  for (const int64_t bytes : local_bytes) locals_.push_back({.p = allocate(bytes)});
}

// Whole cache lines, so that threads share none.
char* ThreadMemory::allocate(int64_t bytes) {
  char* start = memory_.emplace_back(new char[bytes + 2 * kCacheLine]).get();
  const auto aligned = [start](uintptr_t size) {
    return start + -reinterpret_cast<uintptr_t>(start) % size;
  };
  // A large copy is new memory at every launch, and would fault once for each small page.
  if (bytes >= 2 * kHugePage)
    madvise(aligned(kHugePage), (bytes / kHugePage - 1) * kHugePage, MADV_HUGEPAGE);
  return aligned(kCacheLine);
}

const cyoffload_slot* ThreadMemory::arguments(bool real_scratch) {
  if (copies_.empty()) return real_;
  for (size_t index = 0; index < copies_.size(); ++index) {
    const PrivateArray& array = copied_.arrays[index];
    char* copy = copies_[index];
    if (copy == nullptr) continue;
    const bool real = real_scratch && !array.accumulated;
    arguments_[array.slot].p = real ? real_[array.slot].p : copy - array.first;
    if (filled_ || !array.accumulated) continue;
    with_element_type(array.element, [&]<typename T>(T) {
      std::fill_n(reinterpret_cast<T*>(copy), array.bytes / sizeof(T), identity<T>(array.combine));
    });
  }
  filled_ = true;
  return arguments_.data();
}

void ThreadMemory::merge(int64_t part, int64_t parts) const {
  for (size_t index = 0; filled_ && index < copies_.size(); ++index) {
    const PrivateArray& array = copied_.arrays[index];
    if (copies_[index] == nullptr || !array.accumulated) continue;
    const int64_t count = array.bytes / array.element.bytes();
    with_element_type(array.element, [&]<typename T>(T) {
      merge_elements(array.combine, reinterpret_cast<const T*>(copies_[index]),
                     static_cast<char*>(real_[array.slot].p) + array.first, count * part / parts,
                     count * (part + 1) / parts);
    });
  }
}

}  // namespace cyoffload::launch
