#include "handwritten/operands.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "array/elementwise.hpp"
#include "handwritten/bytes.hpp"
#include "memory/box.hpp"

namespace cyoffload::handwritten {
namespace {

using launch::Use;

constexpr int64_t kWidestLoad = 32;  // Of CUDA's `double4_32a`.
constexpr void* kNullPointer = nullptr;

const char* first_item(const Argument& argument) {
  const array::View& view = argument.view;
  return view.storage ? view.storage->origin() + view.layout.offset : argument.host;
}

bool is_dense(const array::View& view) {
  return array::is_c_contiguous(view.layout, view.type.itemsize);
}

bool are_same(const Argument& a, const Argument& b) {
  if (first_item(a) != first_item(b) || !a.view.storage != !b.view.storage) return false;
  if (is_dense(a.view) && is_dense(b.view)) return a.view.bytes() == b.view.bytes();
  return a.view.type.itemsize == b.view.type.itemsize &&
         a.view.layout.shape == b.view.layout.shape &&
         a.view.layout.strides == b.view.layout.strides;
}

// Interleaved items, such as two columns of a matrix, are told apart by their common stride.
bool may_overlap(const Argument& a, const Argument& b) {
  const int64_t distance = first_item(b) - first_item(a);
  int64_t period = 0;
  const auto reach = [&](const array::View& view, int64_t start) {
    const array::Layout& layout = view.layout;
    for (int axis = 0; axis < layout.rank(); ++axis) {
      if (layout.shape[axis] > 1) period = std::gcd(period, layout.strides[axis]);
    }
    const auto [begin, end] = view.hull();
    return memory::Span{begin - layout.offset + start, end - layout.offset + start};
  };
  if (!reach(a.view, 0).overlaps(reach(b.view, distance))) return false;
  if (period == 0) return true;
  const int64_t phase = (distance % period + period) % period;
  return phase < a.view.type.itemsize || period - phase < b.view.type.itemsize;
}

analysis::Box box_of(const array::View& view) {
  analysis::Box box{.run = view.type.itemsize};
  for (int axis = view.layout.rank() - 1; axis >= 0; --axis) {
    const int64_t count = view.layout.shape[axis], stride = view.layout.strides[axis];
    if (box.axes.empty() && (count == 1 || stride == box.run)) {
      box.run *= count;
    } else {
      box.axes.insert(box.axes.begin(), {count, stride});
    }
  }
  return box;
}

}  // namespace

void Operands::add(const Argument& argument, const device::Parameter& parameter, size_t place) {
  const bool written = parameter.passing == device::Parameter::Passing::Pointer;
  const auto same = [&](const Operand& other) { return are_same(argument, *other.argument); };
  auto found = std::ranges::find_if(operands_, same);
  Operand& operand = found != operands_.end() ? *found : operands_.emplace_back(Operand{&argument});
  const int64_t bytes = std::max(parameter.item.bytes * parameter.item.lanes, int64_t{1});
  operand.places.push_back(place);
  operand.written |= written;
  operand.alignment = std::max(operand.alignment, member_.info().kind == "cuda"
                                                      ? std::min(bytes & -bytes, kWidestLoad)
                                                      : member_.info().alignment);
  for (const Operand& other : operands_) {
    if (&other == &operand || !(written || other.written) || argument.view.bytes() == 0 ||
        other.argument->view.bytes() == 0 || !may_overlap(argument, *other.argument)) {
      continue;
    }
    throw std::invalid_argument(
        fmt::format("it may overlap argument {}, and one of them is not `const`.\n"
                    "Pass one whole array and offsets, or a copy.",
                    other.places.front() + 1));
  }
}

launch::Traffic Operands::run(const device::Program& program, const compile::Shape& shape,
                              std::span<device::Argument> arguments) {
  for (Operand& operand : operands_) make_stand_in(operand);
  {
    launch::DeviceAccess access(member_);
    for (const Operand& operand : operands_) {
      const array::View& view = operand.seen();
      device::Argument passed{.bytes = sizeof kNullPointer, .value = &kNullPointer};
      if (view.bytes() > 0) {
        const Use use = operand.written ? Use::Write : Use::Read;
        passed = {&access.add(*view.storage, view.hull(), use), view.layout.offset, view.bytes()};
      }
      for (const size_t place : operand.places) arguments[place] = passed;
    }
    memory::Stream& stream = access.workspace().stream();
    stream.make_room(0);
    stream.kernel_queue().launch(program, shape, arguments);
    access.commit();
    traffic_.to_device += access.bytes_to_device();
  }
  for (const Operand& operand : operands_) copy_back(operand);
  return traffic_;
}

void Operands::make_stand_in(Operand& operand) {
  const array::View& view = operand.argument->view;
  const int64_t bytes = view.bytes();
  if (bytes == 0) return;
  if (view.storage && is_dense(view) && view.layout.offset % operand.alignment == 0) return;
  operand.stand_in = array::make_view(
      recipes_.runtime(), array::dense(view.layout.shape, view.type.itemsize), view.type);
  if (view.storage) return copy(operand.stand_in, view);

  operand.stand_in.storage->move_to(&member_);
  const char* data = operand.argument->host;
  std::vector<char> packed(is_dense(view) ? 0 : bytes);
  if (!packed.empty()) memory::gather(box_of(view), data, {0, bytes}, packed.data());
  write_bytes(recipes_.runtime(), operand.stand_in, 0, packed.empty() ? data : packed.data(),
              bytes);
  traffic_.to_device += bytes;
}

void Operands::copy_back(const Operand& operand) {
  if (!operand.written || !operand.stand_in.storage) return;
  const array::View& view = operand.argument->view;
  if (view.storage) return copy(view, operand.stand_in);

  const int64_t bytes = view.bytes();
  char* const data = operand.argument->host;
  std::vector<char> packed(is_dense(view) ? 0 : bytes);
  read_bytes(recipes_.runtime(), operand.stand_in, 0, packed.empty() ? data : packed.data(), bytes);
  if (!packed.empty()) memory::scatter(box_of(view), data, {0, bytes}, packed.data());
  traffic_.to_host += bytes;
}

void Operands::copy(const array::View& to, const array::View& from) {
  if (array::copy(recipes_, member_, to, from)) return;
  throw device::Error(device::Fault::Failed,
                      fmt::format("{} cannot make a dense copy of a view of shape {}.\n"
                                  "Pass `view.copy()`.",
                                  member_.info().name, array::to_text(from.layout.shape)));
}

}  // namespace cyoffload::handwritten
