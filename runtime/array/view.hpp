// What an Array is: items of one type, laid out in a storage that other views may share.
#pragma once

#include <memory>
#include <vector>

#include "array/dtype.hpp"
#include "array/layout.hpp"
#include "launch/storage_access.hpp"

namespace cyoffload::array {

struct View {
  std::shared_ptr<launch::Storage> storage;
  Layout layout;
  DType type;

  bool operator==(const View&) const = default;

  // Of item 0. Read or write there only under a HostAccess.
  char* data() const { return storage->host() + layout.offset; }
  int64_t bytes() const { return layout.size() * type.itemsize; }
  memory::Span hull() const { return reach_of(layout, type.itemsize); }
  // Its bytes in order. `exact` leaves out the gaps, if they could move and are not too many.
  std::vector<memory::Span> runs(bool exact) const;
  bool has_gaps() const { return hull().bytes() != bytes(); }
};

// With one more axis, along the bytes of an item.
Layout of_bytes(Layout layout, int64_t itemsize);

// In a new storage, on the host. The layout is dense.
View make_view(launch::Runtime& runtime, Layout layout, DType type, bool zeroed = false);

// Whether writing `output` item by item might change an item of `input` that is yet to be read.
// They have one shape.
bool clobbers(const View& output, const View& input);

}  // namespace cyoffload::array
