#include "handwritten/bytes.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <stdexcept>

#include "launch/runtime.hpp"
#include "memory/staging.hpp"

namespace cyoffload::handwritten {
namespace {

using launch::Use;

memory::Span span_in(const array::View& view, int64_t offset, int64_t bytes) {
  if (offset < 0 || bytes < 0 || bytes > view.bytes() - offset) {
    throw std::out_of_range(fmt::format("{} bytes at offset {} lie outside a buffer of {} bytes",
                                        bytes, offset, view.bytes()));
  }
  return {view.layout.offset + offset, view.layout.offset + offset + bytes};
}

}  // namespace

array::View allocate_bytes(launch::Runtime& runtime, launch::Member* member, int64_t bytes) {
  array::View view = array::make_view(runtime, array::dense({bytes}, 1), {array::Element::U8, 1});
  view.storage->move_to(member);
  return view;
}

void write_bytes(launch::Runtime& runtime, const array::View& view, int64_t offset,
                 const char* from, int64_t bytes) {
  const memory::Span span = span_in(view, offset, bytes);
  launch::Member* const member = view.storage->device();
  if (!member) {
    const launch::HostAccess access(view.storage, span, Use::Overwrite);
    std::copy_n(from, bytes, view.data() + offset);
    return;
  }
  launch::DeviceAccess access(*member);
  const device::Buffer& buffer = access.add(*view.storage, span, Use::Overwrite);
  memory::send(access.workspace(), {&runtime.pool}, buffer, from - span.begin, {&span, 1});
  access.commit();
}

void read_bytes(launch::Runtime& runtime, const array::View& view, int64_t offset, char* to,
                int64_t bytes) {
  const memory::Span span = span_in(view, offset, bytes);
  launch::Member* const member = view.storage->device();
  if (!member) {
    const launch::HostAccess access(view.storage, span, Use::Read);
    std::copy_n(view.data() + offset, bytes, to);
    return;
  }
  launch::DeviceAccess access(*member);
  const device::Buffer& buffer = access.add(*view.storage, span, Use::Read);
  memory::receive(access.workspace(), {&runtime.pool}, buffer, to - span.begin, {&span, 1});
}

}  // namespace cyoffload::handwritten
