#include "array/ready/walk.hpp"

#include <algorithm>
#include <cstdlib>

namespace cyoffload::array::ready {
namespace {

constexpr int64_t kShortRow = 8;  // Columns make better loops than rows shorter than this.
constexpr int64_t kTileRows = 16, kTileColumns = 256;

void walk_plane(const Job& job, char* first, char* second, ir::Value& value) {
  int down = job.rank - 2, across = job.rank - 1;
  const auto& [first_strides, second_strides, unused] = job.strides;
  const bool turned = job.extents[across] < std::min(kShortRow, job.extents[down]);
  // Then the next few rows use the same cache lines.
  const bool tiled = turned || std::abs(second_strides[down]) < std::abs(second_strides[across]);
  if (turned) std::swap(down, across);
  const int64_t rows = job.extents[down], columns = job.extents[across];
  const int64_t width = tiled ? kTileColumns : columns;
  for (int64_t top = 0; top < rows; top += kTileRows) {
    for (int64_t left = 0; left < columns; left += width) {
      for (int64_t row = top; row < std::min(rows, top + kTileRows); ++row) {
        job.row_loop(
            {first + row * first_strides[down] + left * first_strides[across],
             second + row * second_strides[down] + left * second_strides[across],
             first_strides[across], second_strides[across], std::min(width, columns - left)},
            value);
      }
    }
  }
}

void walk(const Job& job, int axis, char* first, char* second, ir::Value& value) {
  if (axis == job.rank - 2) return walk_plane(job, first, second, value);
  for (int64_t index = 0; index < job.extents[axis]; ++index) {
    walk(job, axis + 1, first + index * job.strides[0][axis], second + index * job.strides[1][axis],
         value);
  }
}

void multiply(const Job& job) {
  const auto& [out, a, b] = job.strides;
  char* data[] = {job.data[1], job.data[2], job.data[0]};
  // The first of each are for a stack of matrices.
  const intptr_t extents[] = {1, job.extents[0], job.extents[2], job.extents[1]};
  const intptr_t strides[] = {0, 0, 0, a[0], a[1], b[0], b[1], out[0], out[1]};
  job.product.loop(data, extents, strides, job.product.context);
}

}  // namespace

ir::Value run_here(const Job& job) {
  ir::Value value = job.value;
  if (job.operation == Operation::Matmul) {
    multiply(job);
  } else if (job.rank == 1) {
    job.row_loop({job.data[0], job.data[1], job.strides[0][0], job.strides[1][0], job.extents[0]},
                 value);
  } else {
    walk(job, 0, job.data[0], job.data[1], value);
  }
  return value;
}

void narrow(Job& job, int axis, int64_t begin, int64_t end) {
  job.extents[axis] = std::max<int64_t>(std::min(end, job.extents[axis]) - begin, 0);
  // Operand 2 is a product's right factor, which has no rows of the result.
  for (int operand = 0; operand < 2; ++operand)
    job.data[operand] += begin * job.strides[operand][axis];
}

}  // namespace cyoffload::array::ready
