// One run of a ready-made operation, as its CPU code sees it.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <numeric>

#include "array/dtype.hpp"
#include "cyoffload.h"
#include "ir/expr.hpp"

namespace cyoffload::array::ready {

// In the order of cyoffload_pxd.h.
enum class Operation : uint8_t { Copy, Fill, Axpy, Sum, Min, Max, Dot, Matmul };

inline constexpr const char* kOperationNames[] = {"copy", "fill", "axpy", "sum",
                                                  "min",  "max",  "dot",  "matmul"};
inline constexpr const char* kFileName = "cyoffload.pxd";  // For traces.
inline constexpr int kMostRank = 8;

using array::name_of;
constexpr const char* name_of(Operation operation) {
  return kOperationNames[static_cast<int>(operation)];
}

constexpr bool reduces(Operation operation) {
  return operation >= Operation::Sum && operation <= Operation::Dot;
}

constexpr int operand_count(Operation operation) {
  constexpr int kCounts[] = {2, 1, 2, 1, 1, 1, 2, 3};
  return kCounts[static_cast<int>(operation)];
}

// Items of operands 0 and 1.
struct Row {
  char *first, *second;
  int64_t first_stride, second_stride, count;
};

// A reduction folds the row into `value`, which is in the type of its result. Others read their
// scalar from it.
using RowLoop = void (*)(const Row& row, ir::Value& value);

// The inner loop of one of NumPy's generalised ufuncs.
struct Gufunc {
  void (*loop)(char** data, const intptr_t* extents, const intptr_t* strides, void* context);
  void* context;
};

// The output, if there is one, is operand 0. Operands that an operation lacks repeat the last.
struct Job {
  Operation operation;
  Element element;
  int rank;
  std::array<int64_t, kMostRank> extents;  // A product's inner extent follows its own two.
  std::array<std::array<int64_t, kMostRank>, 3> strides;
  std::array<char*, 3> data;
  ir::Value value;  // The scalar, or what a reduction starts from.
  RowLoop row_loop;
  Gufunc product;

  int extent_count() const { return rank + (operation == Operation::Matmul); }
  double items() const {
    return std::accumulate(extents.begin(), extents.begin() + extent_count(), 1.0,
                           std::multiplies());
  }
};

}  // namespace cyoffload::array::ready
