// Where the items of a strided view lie. Bad arguments throw std::invalid_argument, and bad indexes
// and axes std::out_of_range.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "memory/spans.hpp"

namespace cyoffload::array {

using Extents = std::vector<int64_t>;

struct Layout {
  Extents shape;
  Extents strides;     // In bytes.
  int64_t offset = 0;  // Of item 0, in bytes.

  bool operator==(const Layout&) const = default;

  int rank() const { return static_cast<int>(shape.size()); }
  int64_t size() const;
};

// As Python prints a tuple.
std::string to_text(const Extents& shape);

// In C order.
Layout dense(Extents shape, int64_t itemsize);
// Dense, with its axes in the order that the strides of `model` have.
Layout dense_like(const Layout& model, int64_t itemsize);

bool is_c_contiguous(const Layout& layout, int64_t itemsize);
bool is_f_contiguous(const Layout& layout, int64_t itemsize);
// From its first byte to its last, gaps included.
memory::Span reach_of(const Layout& layout, int64_t itemsize);
memory::Span reach_of(std::span<const int64_t> shape, std::span<const int64_t> strides,
                      int64_t offset, int64_t itemsize);
// The largest power of two, up to `most`, that divides the place of every item.
int64_t alignment_of(const Layout& layout, int64_t most);

// A negative axis or index counts from the end.
int checked_axis(int64_t axis, int rank);
void select(Layout& layout, int axis, int64_t index);
// `count` items, which must all exist.
void slice(Layout& layout, int axis, int64_t start, int64_t step, int64_t count);
void insert_axis(Layout& layout, int axis);
Layout transposed(const Layout& layout, const Extents& axes);

// Works out the extent that is -1, if any.
Extents completed_shape(Extents shape, int64_t size);
// Nothing if only a copy can have that shape, in C order.
std::optional<Layout> reshaped(const Layout& layout, const Extents& shape, int64_t itemsize);

Extents broadcast_shapes(const Extents& a, const Extents& b);
Layout broadcast(const Layout& layout, const Extents& shape);

// Rewrites layouts of one shape with as few axes as pair the same items, and at least one. The
// first layout's strides end up positive and falling.
void collapse(std::span<Layout> layouts);

}  // namespace cyoffload::array
