#include "exchange/shares.hpp"

#include <algorithm>
#include <bit>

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

  // Kernels count on a buffer being as aligned as its storage's host address.
  uintptr_t base = is_cuda ? begin / kAllocationAlignment * kAllocationAlignment : memory;
  std::shared_ptr<Storage> storage = recall(begin, end, base);
  if (!storage) {
    storage = Storage::adopt(runtime_, *member, wrap(*member, base, std::move(foreign.owner)),
                             is_cuda ? static_cast<int64_t>(end - base) : foreign.memory_bytes,
                             is_cuda ? device::Stream{} : stream);
    remember(begin, {storage, base, end});
  }
  launch::DeviceAccess(*storage->device()).queue().follow(stream);
  foreign.layout.offset += static_cast<int64_t>(memory - base);
  array::View view{std::move(storage), std::move(foreign.layout), foreign.type};
  check_alignment(view);
  return view;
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
  if (!known) remember(base, {view.storage, base, end_of(member, base, view.storage->all().end)});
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

// Also sets `base` if there is one.
std::shared_ptr<Storage> Shares::recall(uintptr_t begin, uintptr_t end, uintptr_t& base) {
  const std::lock_guard lock(mutex_);
  auto found = known_.lower_bound(begin);
  while (found != known_.end() && found->second.storage.expired()) found = known_.erase(found);
  if (found == known_.end() || end > found->second.end) return nullptr;
  std::shared_ptr<Storage> storage = found->second.storage.lock();
  if (storage) base = found->second.base;
  return storage;
}

void Shares::remember(uintptr_t begin, Known known) {
  const std::lock_guard lock(mutex_);
  known_[begin] = std::move(known);
  if (known_.size() < tidy_at_) return;
  std::erase_if(known_, [](const auto& entry) { return entry.second.storage.expired(); });
  tidy_at_ = 2 * known_.size();
}

}  // namespace cyoffload::exchange
