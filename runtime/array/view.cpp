#include "array/view.hpp"

namespace cyoffload::array {
namespace {

constexpr int64_t kMostRuns = 1 << 16;  // Keeping track of more takes longer than moving the gaps.

std::vector<memory::Span> join_neighbours(std::vector<memory::Span> spans) {
  size_t last = 0;
  for (size_t k = 1; k < spans.size(); ++k) {
    if (spans[k].begin != spans[last].end) spans[++last].begin = spans[k].begin;
    spans[last].end = spans[k].end;
  }
  spans.resize(last + 1);
  return spans;
}

}  // namespace

std::vector<memory::Span> View::runs(bool exact) const {
  if (!exact || !storage->device() || !has_gaps()) return {hull()};
  Layout starts = of_bytes(layout, type.itemsize);
  collapse({&starts, 1});
  const int64_t run = starts.strides.back() == 1 ? starts.shape.back() : 1;
  if (starts.size() / run > kMostRuns) return {hull()};
  std::vector<memory::Span> spans{{starts.offset, starts.offset + run}};
  for (int axis = starts.rank() - (run > 1 ? 2 : 1); axis >= 0; --axis) {
    const int64_t stride = starts.strides[axis];
    if (starts.offset + stride < spans.back().end) return {hull()};  // Its axes interleave.
    const size_t inner = spans.size();
    for (size_t k = inner; k < inner * starts.shape[axis]; ++k)
      spans.push_back({spans[k - inner].begin + stride, spans[k - inner].end + stride});
  }
  return join_neighbours(std::move(spans));
}

Layout of_bytes(Layout layout, int64_t itemsize) {
  layout.shape.push_back(itemsize);
  layout.strides.push_back(1);
  return layout;
}

View make_view(launch::Runtime& runtime, Layout layout, DType type, bool zeroed) {
  const int64_t bytes = layout.size() * type.itemsize;
  return {launch::Storage::make(runtime, bytes, zeroed), std::move(layout), type};
}

bool clobbers(const View& output, const View& input) {
  // Another library may have given the same memory twice.
  if (output.storage != input.storage) return output.storage->shared() && input.storage->shared();
  return output != input && output.hull().overlaps(input.hull());
}

}  // namespace cyoffload::array
