#include "exchange/shares.hpp"

#include <algorithm>
#include <bit>

#include "device/process.hpp"

namespace cyoffload::exchange {
namespace {

using device::Backend;
using launch::Member;
using launch::Storage;

constexpr uintptr_t kAllocationAlignment = 256;  // CUDA's.

// An OpenCL buffer has no address, so its handle stands for it, as if it had one byte.
uintptr_t end_of(const Member& member, uintptr_t handle, int64_t bytes) {
  return handle + (member.info().kind == "cuda" ? bytes : 1);
}

std::shared_ptr<device::Buffer> wrap(Member& member, uintptr_t handle,
                                     std::shared_ptr<void> owner) {
  struct Kept {
    std::shared_ptr<void> owner;
    std::unique_ptr<device::Buffer> buffer;
  };
  const auto kept = std::make_shared<Kept>(
      Kept{std::move(owner), member.runner.device().wrap(std::bit_cast<void*>(handle))});
  return {kept, kept->buffer.get()};
}

// A misaligned load would end the CUDA context for the whole process.
void check_alignment(const array::View& view) {
  if (view.type.element == array::Element::Opaque) return;
  const int64_t part = array::part_type(view.type.element).bytes();
  if (array::alignment_of(view.layout, part) < part)
    throw std::invalid_argument("the array's items are not aligned to their size");
}

}  // namespace

Shares::Guest::Guest(std::unique_ptr<device::Device> twin)
    : device(std::move(twin)),
      member(*device, launch::DeviceRunner::memory_cap_from_environment()) {}

array::View Shares::adopt(Foreign foreign) {
  const bool is_cuda = foreign.backend == Backend::Cuda;
  const auto [member, stream] = locate(foreign.backend, foreign.memory, foreign.stream);
  const auto reach = array::reach_of(foreign.layout, foreign.type.itemsize);
  if (!is_cuda && (reach.begin < 0 || reach.end > foreign.memory_bytes))
    throw std::invalid_argument("the array reaches outside its buffer");
  const auto memory = std::bit_cast<uintptr_t>(foreign.memory);
  const uintptr_t begin = memory + (is_cuda ? reach.begin : 0);
  const uintptr_t end = end_of(*member, memory, reach.end);

  std::unique_lock lock(mutex_);
  Part part = known_.holding(begin, end);
  if (!part.storage) {
    // Kernels count on a buffer being as aligned as its storage's host address.
    const uintptr_t base = is_cuda ? begin / kAllocationAlignment * kAllocationAlignment : memory;
    part = {Storage::adopt(runtime_, *member, wrap(*member, base, foreign.owner),
                           is_cuda ? static_cast<int64_t>(end - base) : foreign.memory_bytes,
                           is_cuda ? device::Stream{} : stream),
            base, begin, end};
    known_.add(part);
  }
  lock.unlock();
  launch::DeviceAccess(*part.storage->device()).queue().follow(stream);
  foreign.layout.offset += static_cast<int64_t>(memory - part.base);
  array::View view{std::move(part.storage), std::move(foreign.layout), foreign.type};
  check_alignment(view);
  return view;
}

array::View Shares::joined(const array::View& view) {
  // A child of `fork` has only the host's copies.
  if (!view.storage->shared() || !device::drivers_usable()) return view;
  std::vector<Part> alive;  // An owner must not be released under the lock.
  const std::lock_guard lock(mutex_);
  if (!known_.has_overlaps()) return view;
  alive = known_.alive();
  const std::span<const Part> parts = overlapping(alive, *view.storage);
  if (parts.size() < 2 || view.storage->device()->info().kind != "cuda") return view;
  const Part whole = cover(parts);
  if (view.storage->pin() != schedule::Pin{}) whole.storage->set_pin(view.storage->pin());
  array::View within{whole.storage, view.layout, view.type};
  within.layout.offset += static_cast<int64_t>(
      std::ranges::find(parts, view.storage, &Part::storage)->base - whole.base);
  return within;
}

void* Shares::share(const array::View& view) {
  Member* const member = view.storage->device();
  if (!member) throw std::invalid_argument("the Array is not on a device");
  return share(view, *member, {});
}

void* Shares::share(const array::View& view, void* queue) {
  auto [member, stream] = locate(Backend::OpenCL, nullptr, queue);
  return share(view, *member, std::move(stream));
}

void* Shares::share(const array::View& view, Member& member, device::Stream partner) {
  const bool known = view.storage->shared();
  void* const handle = view.storage->share(member, std::move(partner)).handle();
  const auto base = std::bit_cast<uintptr_t>(handle);
  const std::lock_guard lock(mutex_);
  if (!known) known_.add({view.storage, base, base, end_of(member, base, view.storage->all().end)});
  return handle;
}

Member& Shares::card(int number) {
  return *runtime_.fleet.find({schedule::Pin::Kind::Cuda, number});
}

void* Shares::stream_of(Member& member) {
  return launch::DeviceAccess(member).queue().stream().handle;
}

std::pair<Member*, device::Stream> Shares::locate(Backend backend, void* memory, void* stream) {
  runtime_.fleet.find({backend == Backend::Cuda ? schedule::Pin::Kind::Cuda
                                                : schedule::Pin::Kind::OpenCl});  // Says why none.
  for (Member& member : runtime_.fleet.members(backend)) {
    if (const auto known = member.runner.device().recognise(memory, stream))
      return {&join(member, *known), *known};
  }
  throw schedule::NoSuchDevice("the array is on none of the devices that cyoffload lists");
}

Member& Shares::join(Member& member, const device::Stream& stream) {
  if (member.runner.device().join(stream)) return member;
  const std::lock_guard lock(mutex_);
  for (Guest& guest : guests_) {
    if (guest.device->info().name == member.info().name && guest.device->join(stream))
      return guest.member;
  }
  Guest& guest = guests_.emplace_back(member.runner.device().twin());
  guest.device->join(stream);
  return guest.member;
}

// It is shared by all who export any of the parts at one time, and keeps them alive.
Shares::Part Shares::cover(std::span<const Part> parts) {
  Part whole{.base = std::ranges::min(parts, {}, &Part::base).base,
             .begin = parts.front().begin,
             .end = std::ranges::max(parts, {}, &Part::end).end,
             .joins = true};
  auto owners = std::make_shared<std::vector<Part>>();
  for (const Part& part : parts) {
    if (part.joins && part.begin == whole.begin && part.end == whole.end) return part;
    if (!part.joins) owners->push_back(part);
  }
  Member& member = *parts.front().storage->device();
  whole.storage = Storage::adopt(runtime_, member, wrap(member, whole.base, std::move(owners)),
                                 static_cast<int64_t>(whole.end - whole.base));
  known_.add(whole);
  return whole;
}

}  // namespace cyoffload::exchange
