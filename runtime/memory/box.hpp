// Copies between a box of an array's bytes and the same bytes, packed.
#pragma once

#include <cstdint>
#include <functional>

#include "analysis/footprint.hpp"
#include "memory/spans.hpp"

namespace cyoffload::memory {

// Some of a box's packed bytes.
struct Part {
  int64_t first = 0, bytes = 0;
};

// A byte for each `unit` packed bytes, which is not zero if they were written.
struct Marks {
  const char* flags = nullptr;  // Null if all were.
  int unit = 0;
};

// `packed` and the marks start at the part, which starts at a whole unit.
void gather(const analysis::Box& box, const char* array, Part part, char* packed);
void scatter(const analysis::Box& box, char* array, Part part, const char* packed,
             Marks marks = {});

// Calls visit(span) for the parts of the box's runs that lie in `window`, in order. The box's
// strides are positive, and each is at least the size of what it repeats.
void for_each_run(const analysis::Box& box, Span window, const std::function<void(Span)>& visit);

}  // namespace cyoffload::memory
