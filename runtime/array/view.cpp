#include "array/view.hpp"

namespace cyoffload::array {

memory::Span View::hull() const {
  const auto [begin, end] = reach_of(layout, type.itemsize);
  return {begin, end};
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
