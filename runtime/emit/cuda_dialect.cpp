#include <fmt/format.h>

#include "emit/gpu_dialect.hpp"

namespace cyoffload::emit {

using namespace ir;

namespace {

constexpr TypeNames kCudaTypes = {"bool", "i8",  "i16", "i32",   "i64",   "u8",
                                  "u16",  "u32", "u64", "float", "double"};

std::string cuda_reinterpret(Type to, Type from) {
  if (to == kF32) return "__int_as_float((int)$0)";
  if (to == kF64) return "__longlong_as_double((i64)$0)";
  return fmt::format("(({}){}($0))", name_in(kCudaTypes, to),
                     from == kF32 ? "__float_as_int" : "__double_as_longlong");
}

std::string cuda_native_atomic(Op op, Type type) {
  // Adding floats at once flushes denormals.
  if (type == kF32) return "";
  switch (op) {
    case Op::Add:
      return "atomicAdd";
    case Op::And:
      return "atomicAnd";
    case Op::Or:
      return "atomicOr";
    case Op::Xor:
      return "atomicXor";
    default:
      return "";
  }
}

}  // namespace

const Dialect& cuda_dialect() {
  static const Dialect dialect = make_gpu_dialect(
      {
          .functions = {kCudaTypes, "static __device__ inline "},
          .group_id = "blockIdx.{1}",
          .group_count = "gridDim.{1}",
          .thread_id = "threadIdx.{1}",
          .barrier = "__syncthreads()",
          .reinterpret = cuda_reinterpret,
          .popcount32 = "__popc",
          .popcount64 = "__popcll",
          .compare_and_swap32 = "atomicCAS",
          .compare_and_swap64 = "atomicCAS",
          .native_atomic = cuda_native_atomic,
          .overloads_math = false,
      },
      "__shared__ __align__(16) ");
  return dialect;
}

}  // namespace cyoffload::emit
