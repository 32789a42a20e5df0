// What OpenCL C and CUDA must each spell for kernels. The intrinsics are:
//   group_id.N, group_count.N, thread_id.N   i32, along axis N
//   barrier                                  waits for the group, and orders its shared memory
//   atomic.SPACE.OP.TYPE(address, value)     an Update; SPACE is `global` or `group`
#pragma once

#include <string>

#include "emit/spellings.hpp"

namespace cyoffload::emit {

struct GpuSpellings {
  Functions functions;
  std::string_view global_space, group_space;
  // Patterns, in which {0} is the axis as a digit and {1} as a letter.
  std::string_view group_id, group_count, thread_id;
  std::string_view barrier;
  // Converts `$0` to the type of the same size.
  std::string (*reinterpret)(ir::Type to, ir::Type from);
  std::string_view popcount32, popcount64;
  std::string_view compare_and_swap32, compare_and_swap64;
  // The function that does this to an element at once, or nothing.
  std::string (*native_atomic)(ir::Op op, ir::Type type);
  bool overloads_math;
};

Dialect make_gpu_dialect(const GpuSpellings& spellings, std::string group_declaration);

}  // namespace cyoffload::emit
