#include "array/layout.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <stdexcept>

namespace cyoffload::array {
namespace {

// The slowest comes first, and ties keep their order.
std::vector<int> axes_by_stride(const Layout& layout) {
  std::vector<int> axes(layout.rank());
  std::iota(axes.begin(), axes.end(), 0);
  std::ranges::sort(axes, {},
                    [&](int axis) { return std::pair(-std::abs(layout.strides[axis]), axis); });
  return axes;
}

bool is_contiguous(const Layout& layout, int64_t itemsize, int fastest, int direction) {
  int64_t expected = itemsize;
  for (int axis = fastest; axis >= 0 && axis < layout.rank(); axis += direction) {
    if (layout.shape[axis] != 1 && layout.strides[axis] != expected) return layout.size() == 0;
    expected *= layout.shape[axis];
  }
  return true;
}

void reverse_axis(Layout& layout, int axis) {
  slice(layout, axis, layout.shape[axis] - 1, -1, layout.shape[axis]);
}

// Whether the axis just continues the last of `merged`.
bool continues(const Layout& merged, const Layout& layout, int axis) {
  return !merged.strides.empty() &&
         merged.strides.back() == layout.strides[axis] * layout.shape[axis];
}

void append_axis(Layout& merged, const Layout& layout, int axis, bool merging) {
  if (merging) {
    merged.shape.back() *= layout.shape[axis];
    merged.strides.back() = layout.strides[axis];
  } else {
    merged.shape.push_back(layout.shape[axis]);
    merged.strides.push_back(layout.strides[axis]);
  }
}

}  // namespace

int64_t Layout::size() const {
  return std::accumulate(shape.begin(), shape.end(), int64_t{1}, std::multiplies());
}

std::string to_text(const Extents& shape) {
  std::string text;
  for (const int64_t extent : shape) text += fmt::format("{}{}", text.empty() ? "" : ", ", extent);
  return fmt::format("({}{})", text, shape.size() == 1 ? "," : "");
}

Layout dense(Extents shape, int64_t itemsize) {
  Extents strides(shape.size());
  int64_t bytes = itemsize;
  for (size_t axis = shape.size(); axis-- > 0;) {
    strides[axis] = bytes;
    if (shape[axis] < 0)
      throw std::invalid_argument(
          fmt::format("the shape {} has a negative extent", to_text(shape)));
    if (__builtin_mul_overflow(bytes, std::max<int64_t>(shape[axis], 1), &bytes))
      throw std::invalid_argument(fmt::format("an array of shape {} is too big", to_text(shape)));
  }
  return {std::move(shape), std::move(strides)};
}

Layout dense_like(const Layout& model, int64_t itemsize) {
  Layout layout = dense(model.shape, itemsize);
  if (model.rank() < 2) return layout;
  const std::vector<int> axes = axes_by_stride(model);
  int64_t bytes = itemsize;
  for (auto axis = axes.rbegin(); axis != axes.rend(); ++axis) {
    layout.strides[*axis] = bytes;
    bytes *= std::max<int64_t>(model.shape[*axis], 1);
  }
  return layout;
}

bool is_c_contiguous(const Layout& layout, int64_t itemsize) {
  return is_contiguous(layout, itemsize, layout.rank() - 1, -1);
}

bool is_f_contiguous(const Layout& layout, int64_t itemsize) {
  return is_contiguous(layout, itemsize, 0, 1);
}

memory::Span reach_of(std::span<const int64_t> shape, std::span<const int64_t> strides,
                      int64_t offset, int64_t itemsize) {
  memory::Span reach{offset, offset + itemsize};
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] == 0) return {};
    const int64_t distance = strides[axis] * (shape[axis] - 1);
    (distance < 0 ? reach.begin : reach.end) += distance;
  }
  return reach;
}

memory::Span reach_of(const Layout& layout, int64_t itemsize) {
  return reach_of(layout.shape, layout.strides, layout.offset, itemsize);
}

int64_t alignment_of(const Layout& layout, int64_t most) {
  int64_t bits = most | layout.offset;
  for (int axis = 0; axis < layout.rank(); ++axis)
    bits |= layout.shape[axis] > 1 ? layout.strides[axis] : 0;
  return bits & -bits;
}

int checked_axis(int64_t axis, int rank) {
  if (axis < -rank || axis >= rank)
    throw std::out_of_range(
        fmt::format("axis {} is out of bounds for an array with {} axes", axis, rank));
  return static_cast<int>(axis < 0 ? axis + rank : axis);
}

void select(Layout& layout, int axis, int64_t index) {
  const int64_t extent = layout.shape[axis];
  if (index < -extent || index >= extent)
    throw std::out_of_range(
        fmt::format("index {} is out of bounds for an axis of size {}", index, extent));
  layout.offset += (index < 0 ? index + extent : index) * layout.strides[axis];
  layout.shape.erase(layout.shape.begin() + axis);
  layout.strides.erase(layout.strides.begin() + axis);
}

void slice(Layout& layout, int axis, int64_t start, int64_t step, int64_t count) {
  if (count > 0) layout.offset += start * layout.strides[axis];
  if (count > 1) layout.strides[axis] *= step;
  layout.shape[axis] = count;
}

void insert_axis(Layout& layout, int axis) {
  layout.shape.insert(layout.shape.begin() + axis, 1);
  layout.strides.insert(layout.strides.begin() + axis, 0);
}

Layout transposed(const Layout& layout, const Extents& axes) {
  Layout result{.offset = layout.offset};
  std::vector<bool> taken(layout.rank());
  for (const int64_t given : axes) {
    const int axis = checked_axis(given, layout.rank());
    taken[axis] = true;
    append_axis(result, layout, axis, false);
  }
  if (result.rank() == layout.rank() && std::find(taken.begin(), taken.end(), false) == taken.end())
    return result;
  throw std::invalid_argument(
      fmt::format("{} does not name each of {} axes once", to_text(axes), layout.rank()));
}

Extents completed_shape(Extents shape, int64_t size) {
  Extents known = shape;
  const auto unknown = std::ranges::find(known, -1);
  if (unknown != known.end()) *unknown = 1;
  const int64_t product = dense(known, 1).size();
  if (unknown == known.end() && product == size) return shape;
  if (unknown == known.end() || product == 0 || size % product != 0)
    throw std::invalid_argument(
        fmt::format("cannot reshape {} items into the shape {}", size, to_text(shape)));
  *unknown = size / product;
  return known;
}

std::optional<Layout> reshaped(const Layout& layout, const Extents& shape, int64_t itemsize) {
  Layout result = dense(shape, itemsize);
  result.offset = layout.offset;
  if (is_c_contiguous(layout, itemsize)) return result;
  Layout runs;
  for (int axis = 0; axis < layout.rank(); ++axis) {
    if (layout.shape[axis] > 1) append_axis(runs, layout, axis, continues(runs, layout, axis));
  }
  // Each new axis is cut from the fastest run that is left.
  for (int axis = result.rank() - 1; axis >= 0; --axis) {
    if (shape[axis] == 1) continue;
    if (runs.shape.back() % shape[axis] != 0) return std::nullopt;
    result.strides[axis] = runs.strides.back();
    runs.strides.back() *= shape[axis];
    runs.shape.back() /= shape[axis];
    if (runs.shape.back() == 1) select(runs, runs.rank() - 1, 0);
  }
  return result;
}

Extents broadcast_shapes(const Extents& a, const Extents& b) {
  if (a.size() < b.size()) return broadcast_shapes(b, a);
  Extents shape = a;
  for (size_t axis = 0; axis < b.size(); ++axis) {
    int64_t& extent = shape[a.size() - b.size() + axis];
    if (extent == 1) extent = b[axis];
    if (extent != b[axis] && b[axis] != 1)
      throw std::invalid_argument(
          fmt::format("the shapes {} and {} cannot be broadcast together", to_text(a), to_text(b)));
  }
  return shape;
}

Layout broadcast(const Layout& layout, const Extents& shape) {
  Layout result{shape, Extents(shape.size()), layout.offset};
  for (int axis = 0; axis < layout.rank(); ++axis) {
    const int to = axis + result.rank() - layout.rank();
    if (to >= 0 && layout.shape[axis] == shape[to]) {
      result.strides[to] = layout.strides[axis];
    } else if (layout.shape[axis] != 1) {
      throw std::invalid_argument(fmt::format("cannot broadcast the shape {} into {}",
                                              to_text(layout.shape), to_text(shape)));
    }
  }
  return result;
}

void collapse(std::span<Layout> layouts) {
  std::vector<Layout> merged(layouts.size());
  for (const int axis : axes_by_stride(layouts[0])) {
    if (layouts[0].shape[axis] == 1) continue;
    const bool backwards = layouts[0].strides[axis] < 0;
    bool merging = true;
    for (size_t k = 0; k < layouts.size(); ++k) {
      if (backwards) reverse_axis(layouts[k], axis);
      merging &= continues(merged[k], layouts[k], axis);
    }
    for (size_t k = 0; k < layouts.size(); ++k) append_axis(merged[k], layouts[k], axis, merging);
  }
  for (size_t k = 0; k < layouts.size(); ++k) {
    if (merged[k].rank() == 0) insert_axis(merged[k], 0);
    merged[k].offset = layouts[k].offset;
    layouts[k] = std::move(merged[k]);
  }
}

}  // namespace cyoffload::array
