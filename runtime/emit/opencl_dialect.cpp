// OpenCL C 1.2.
#include <fmt/format.h>

#include "emit/gpu_dialect.hpp"

namespace cyoffload::emit {

using namespace ir;

namespace {

constexpr TypeNames kOpenclTypes = {"bool",   "char", "short", "int",   "long",  "uchar",
                                    "ushort", "uint", "ulong", "float", "double"};

std::string opencl_reinterpret(Type to, Type /*from*/) {
  return fmt::format("as_{}($0)", name_in(kOpenclTypes, to));
}

std::string opencl_native_atomic(Op op, Type type) {
  if (type == kU64 && op == Op::Add) return "atom_add";
  return type == kU32 && op != Op::Mul ? fmt::format("atomic_{}", name_of(op)) : "";
}

}  // namespace

const Dialect& opencl_dialect() {
  static const Dialect dialect = make_gpu_dialect(
      {
          .functions = {kOpenclTypes, "static inline "},
          .global_space = "__global ",
          .group_space = "__local ",
          .group_id = "get_group_id({0})",
          .group_count = "get_num_groups({0})",
          .thread_id = "get_local_id({0})",
          .barrier = "barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)",
          .reinterpret = opencl_reinterpret,
          .popcount32 = "popcount",
          .popcount64 = "popcount",
          .compare_and_swap32 = "atomic_cmpxchg",
          .compare_and_swap64 = "atom_cmpxchg",
          .native_atomic = opencl_native_atomic,
          .overloads_math = true,
      },
      "__local ");
  return dialect;
}

}  // namespace cyoffload::emit
