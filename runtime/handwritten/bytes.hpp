// Plain buffers: dense views that are written and read where they live, with no copy on the host.
// Bytes outside the view throw std::out_of_range.
#pragma once

#include "array/view.hpp"

namespace cyoffload::handwritten {

// A null member is the host.
array::View allocate_bytes(launch::Runtime& runtime, launch::Member* member, int64_t bytes);

// Both are in order with the device's kernels, and done with the caller's memory when they return.
void write_bytes(launch::Runtime& runtime, const array::View& view, int64_t offset,
                 const char* from, int64_t bytes);
void read_bytes(launch::Runtime& runtime, const array::View& view, int64_t offset, char* to,
                int64_t bytes);

}  // namespace cyoffload::handwritten
