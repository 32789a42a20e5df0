// Threads' own copies of the arrays that iterations share.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "analysis/facts.hpp"

namespace cyoffload::launch {

// A Scratch or Accumulated array.
struct PrivateArray {
  int slot;
  int64_t first, bytes;  // What the launch touches, from the array's data.
  bool accumulated;
  ir::Op combine;
  ir::Type element;
};

struct PrivateArrays {
  std::vector<PrivateArray> arrays;
  int slot_count = 0;
  int64_t bytes = 0;  // For one thread.
  int64_t merged_elements = 0;
  bool possible = true;
  bool rounds = false;  // Floats are accumulated, so which thread takes what shows in the result.
};

PrivateArrays find_private_arrays(const analysis::Facts& facts);

// What one thread works with: arguments that point at its own copies, and its `locals`.
class ThreadMemory {
 public:
  // The `first` thread accumulates into the real arrays.
  ThreadMemory(const PrivateArrays& copied, const std::vector<int64_t>& local_bytes,
               const cyoffload_slot* arguments, bool first);

  // Call it on the thread itself, which then finds its copies in its own cache.
  const cyoffload_slot* arguments(bool real_scratch);
  const cyoffload_slot* locals() const { return locals_.data(); }

  // Folds one of `parts` parts of each accumulated copy into the real array.
  void merge(int64_t part, int64_t parts) const;

 private:
  char* allocate(int64_t bytes);

  const PrivateArrays& copied_;
  const cyoffload_slot* real_;
  std::vector<cyoffload_slot> arguments_, locals_;
  std::vector<char*> copies_;  // Null where it uses the real array.
  std::vector<std::unique_ptr<char[]>> memory_;
  bool filled_ = false;
};

}  // namespace cyoffload::launch
